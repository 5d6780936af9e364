/* What the HTTP server and its handlers share. */
#pragma once

#include "engine/base/buffer.h"

/* One request and its response. */
struct http_exchange {
    const char *method, *path;
    struct buffer body;   /* whole in `on_body`, which may take it */
    bool is_too_large;    /* the body is over the limit, and is not kept */
    bool is_over_limit;   /* it came on a connection past the limit, which is closed after it */
    struct buffer output; /* append to it, and then call http_exchange_send */
    void *owner;          /* the handler's; if it is not null, `on_disconnect` is called */
};

struct http_handlers {
    void *context;

    /* Called when the headers have arrived, and then, unless that sent a response, the body. */
    void (*on_head)(void *context, struct http_exchange *exchange);
    void (*on_body)(void *context, struct http_exchange *exchange);

    /* The client has left before the response's last piece. The exchange may not be used again. */
    void (*on_disconnect)(void *context, void *owner);
};
