/* HTTP/1.1 on the event loop, through libmicrohttpd. A response may come later than its request,
 * and in pieces. Nothing blocks: what a client has not read yet waits in memory. Main thread only.
 */
#pragma once

#include "app/base/event_loop.h"
#include "app/serve/http_exchange.h"

struct http_server;

/* Takes the listening socket, even if it fails. */
struct http_server *http_server_start(int listener, struct http_handlers handlers,
                                      struct event_loop *loop, struct error *error);

/* Does the work that is due. Call it before the loop waits. */
void http_server_advance(struct http_server *server);

/* Sends what the sockets take at once. */
void http_server_flush(struct http_server *server);

/* Accepts no more connections, and closes each after its next response. */
void http_server_drain(struct http_server *server);

/* Whether any request is being read or answered. */
bool http_server_is_busy(const struct http_server *server);

/* Closes every connection. */
void http_server_stop(struct http_server *server);

/* A header of the request, or null. */
const char *http_exchange_header(const struct http_exchange *exchange, const char *name);

/* Adds a header to a response that has not begun. The name must be a constant. */
void http_exchange_add_header(struct http_exchange *exchange, const char *name, const char *value);

/* Sends the output. The first call gives the status, and if it is also the last, the response gets
 * a Content-Length. After the last, the exchange has no owner and may not be used again. If the
 * output has failed, the connection is closed instead. */
void http_exchange_send(struct http_exchange *exchange, unsigned status, bool is_last);
