/* The HTTP server's connections, and what libmicrohttpd leaves undone for them. It misses a hang-up
 * while a connection is suspended, or if that comes with a request's last bytes. It sets no
 * deadline for a request that trickles in. And after an early response it closes a socket on which
 * the client still sends, which resets it and loses the response; here the socket lingers. */
#pragma once

#include <sys/queue.h>

#include "app/base/event_loop.h"
#include "app/serve/http_exchange.h"

enum {
    HTTP_SPARE_CONNECTIONS = 64, /* are accepted past the limit, to be told so */
    HTTP_HEADERS_MAX = 8,        /* that are added to one response */
};

struct http_peer {
    struct http_exchange exchange; /* first, so that it converts back */
    LIST_ENTRY(http_peer) link;
    struct http_peers *peers;
    struct MHD_Connection *connection; /* null while it lingers */
    int descriptor;
    double deadline; /* for a whole request, or for the end of lingering */

    struct http_progress {
        bool has_head, has_body, is_complete, is_suspended, is_dropped;
        unsigned status; /* 0 until the response begins */
        size_t sent;     /* of the output */
        const char *header_names[HTTP_HEADERS_MAX];
        size_t header_count;
        struct buffer header_values; /* each with its NUL */
    } progress;
    bool must_linger;
};

struct http_peers {
    LIST_HEAD(, http_peer) list;
    size_t count;
    struct http_handlers handlers;
    struct event_source source; /* to be added to the loop */
    bool has_work;              /* the library must run */
    bool is_draining;           /* each is closed after its next response */
};

/* False, with errno set, if epoll fails. `peers` must not move. Free it after the library has
 * stopped, even if this fails. */
bool http_peers_init(struct http_peers *peers, struct http_handlers handlers);
void http_peers_free(struct http_peers *peers);

/* When the library opens and closes a connection. Null when memory runs out. */
struct http_peer *http_peer_open(struct http_peers *peers, struct MHD_Connection *connection);
void http_peer_close(struct http_peer *peer);

/* Tells any owner that the exchange is over, and makes ready for the next request. */
void http_peer_reset(struct http_peer *peer);

/* Re-arms the one-shot watch for a hang-up, once the exchange has an owner to notify. */
void http_peer_watch(struct http_peer *peer);

void http_peer_suspend(struct http_peer *peer);
void http_peer_resume(struct http_peer *peer);

/* Breaks the connection, so that the library closes it. */
void http_peer_drop(struct http_peer *peer);
