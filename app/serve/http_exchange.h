/* What the HTTP server and its handlers share. */
#pragma once

#include "engine/base/buffer.h"

/* One request and its response. */
struct http_exchange {
    const char *method, *path;
    struct buffer body;   /* whole in `on_body`, which may take it */
    bool is_too_large;    /* the body is, so it is not kept */
    bool is_surplus;      /* it came on a connection past the limit, which is closed after it */
    struct buffer output; /* append to it, and then call http_exchange_send */
    void *owner;          /* the handler's; if it is not null, `on_gone` is called */
};

struct http_handlers {
    void *context;

    /* When the headers have come, and unless that sent a response, when the body has. */
    void (*on_head)(void *context, struct http_exchange *exchange);
    void (*on_body)(void *context, struct http_exchange *exchange);

    /* The client has left before the response's last piece. The exchange may not be used again. */
    void (*on_gone)(void *context, void *owner);
};
