#include "app/serve/http_server.h"

#include <errno.h>
#include <math.h>
#include <microhttpd.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/serve/http_peer.h"
#include "app/serve/serve_limits.h"
#include "engine/base/clock.h"

enum { FLUSH_RUNS = 100, BLOCK_SIZE = 32 * 1024 };

struct http_server {
    struct MHD_Daemon *daemon;
    struct event_loop *loop;
    struct event_source library;
    struct http_peers peers;
};

/* Responses. */

const char *http_exchange_header(const struct http_exchange *exchange, const char *name)
{
    const struct http_peer *peer = (const struct http_peer *)exchange;
    return MHD_lookup_connection_value(peer->connection, MHD_HEADER_KIND, name);
}

void http_exchange_add_header(struct http_exchange *exchange, const char *name, const char *value)
{
    struct http_progress *progress = &((struct http_peer *)exchange)->progress;
    buffer_append(&progress->header_values, value, strlen(value) + 1);
    if (progress->header_values.failed || progress->header_count == HTTP_HEADERS_MAX)
        exchange->output.failed = true;
    else
        progress->header_names[progress->header_count++] = name;
}

void http_exchange_send(struct http_exchange *exchange, unsigned status, bool is_last)
{
    struct http_peer *peer = (struct http_peer *)exchange;
    peer->progress.status = peer->progress.status ? peer->progress.status : status;
    peer->progress.is_complete = is_last;
    exchange->owner = is_last ? NULL : exchange->owner;
    (exchange->output.failed ? http_peer_drop : http_peer_resume)(peer);
}

static ssize_t read_output(void *context, uint64_t position UNUSED, char *block, size_t capacity)
{
    struct http_peer *peer = context;
    struct http_progress *progress = &peer->progress;
    struct buffer *output = &peer->exchange.output;
    size_t size = size_min(capacity, output->size - progress->sent);
    if (progress->is_dropped)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    if (size == 0 && progress->is_complete)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (size == 0) {
        http_peer_suspend(peer);
        return 0;
    }
    memcpy(block, output->data + progress->sent, size);
    progress->sent += size;
    if (2 * progress->sent >= output->size) {
        memmove(output->data, output->data + progress->sent, output->size - progress->sent);
        buffer_truncate(output, output->size - progress->sent);
        progress->sent = 0;
    }
    return (ssize_t)size;
}

static enum MHD_Result queue_response(struct http_peer *peer)
{
    const struct http_progress *progress = &peer->progress;
    if (peer->exchange.is_over_limit || peer->peers->is_draining)
        http_exchange_add_header(&peer->exchange, "Connection", "close");
    uint64_t size = progress->is_complete ? peer->exchange.output.size : MHD_SIZE_UNKNOWN;
    struct MHD_Response *response =
        MHD_create_response_from_callback(size, BLOCK_SIZE, read_output, peer, NULL);
    if (!response)
        return MHD_NO;
    const char *value = progress->header_values.data;
    for (size_t i = 0; i < progress->header_count; i++, value += strlen(value) + 1)
        MHD_add_response_header(response, progress->header_names[i], value);
    enum MHD_Result queued = MHD_queue_response(peer->connection, progress->status, response);
    MHD_destroy_response(response);
    peer->must_linger = !progress->has_body;
    peer->deadline = INFINITY;
    return queued;
}

/* Requests. */

static void take_head(struct http_peer *peer, const char *method, const char *path)
{
    const struct http_handlers *handlers = &peer->peers->handlers;
    const char *length = http_exchange_header(&peer->exchange, "Content-Length");
    peer->progress.has_head = true;
    peer->exchange = (struct http_exchange){
        method, path, .is_too_large = length && strtoull(length, NULL, 10) > SERVE_BODY_BYTES_MAX,
        .is_over_limit = peer->exchange.is_over_limit};
    handlers->on_head(handlers->context, &peer->exchange);
}

static void take_bytes(struct http_exchange *exchange, const char *bytes, size_t size)
{
    exchange->is_too_large |= exchange->body.size + size > SERVE_BODY_BYTES_MAX;
    if (!exchange->is_too_large)
        buffer_append(&exchange->body, bytes, size);
}

static void take_body(struct http_peer *peer)
{
    const struct http_handlers *handlers = &peer->peers->handlers;
    peer->progress.has_body = true;
    peer->deadline = INFINITY;
    handlers->on_body(handlers->context, &peer->exchange);
    if (!peer->progress.status)
        http_peer_watch(peer);
}

/* It is called for the head, for each piece of the body, at its end, and after each resumption. */
static enum MHD_Result on_request(void *context UNUSED, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version UNUSED,
                                  const char *bytes, size_t *size, void **request)
{
    struct http_peer *peer = *request =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (!peer || peer->progress.is_dropped)
        return MHD_NO;
    if (!peer->progress.has_head)
        take_head(peer, method, path);
    else if (*size > 0)
        take_bytes(&peer->exchange, bytes, *size);
    else if (!peer->progress.has_body)
        take_body(peer);
    *size = 0;
    if (peer->progress.status)
        return queue_response(peer);
    if (peer->progress.has_body)
        http_peer_suspend(peer);
    return MHD_YES;
}

static void on_request_end(void *context UNUSED, struct MHD_Connection *connection UNUSED,
                           void **request, enum MHD_RequestTerminationCode cause UNUSED)
{
    if (*request)
        http_peer_reset(*request);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
                          enum MHD_ConnectionNotificationCode change)
{
    if (change == MHD_CONNECTION_NOTIFY_STARTED)
        *slot = http_peer_open(context, connection);
    else if (*slot)
        http_peer_close(*slot);
}

/* The server. */

static void on_library(void *context, short revents UNUSED)
{
    ((struct http_server *)context)->peers.has_work = true;
}

struct http_server *http_server_start(int listener, struct http_handlers handlers,
                                      struct event_loop *loop, struct error *error)
{
    struct http_server *server = malloc(sizeof *server);
    if (!server) {
        close(listener);
        return FAIL_NULL_MEMORY(error);
    }
    *server = (struct http_server){
        .loop = loop,
        .library = {-1, POLLIN, INFINITY, on_library, server},
    };
    bool can_watch = http_peers_init(&server->peers, handlers);
    // clang-format off
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, NULL,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)(SERVE_CONNECTIONS_MAX + HTTP_SPARE_CONNECTIONS),
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)SERVE_HEAD_BYTES_MAX,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)SERVE_TIMEOUT_SECONDS,
        MHD_OPTION_NOTIFY_COMPLETED, on_request_end, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, &server->peers,
        MHD_OPTION_END);
    // clang-format on
    if (server->daemon && can_watch && event_loop_add(loop, &server->library) &&
        event_loop_add(loop, &server->peers.source)) {
        server->library.descriptor =
            MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
        return server;
    }
    error_set(error, "cannot start the HTTP server: %s", strerror(errno));
    http_server_stop(server);
    return NULL;
}

void http_server_advance(struct http_server *server)
{
    if (!server->peers.has_work)
        return;
    server->peers.has_work = false;
    MHD_run(server->daemon);
    MHD_UNSIGNED_LONG_LONG milliseconds = 0;
    bool is_due =
        server->peers.has_work || MHD_get_timeout(server->daemon, &milliseconds) == MHD_YES;
    server->library.deadline = is_due ? clock_seconds() + (double)milliseconds / 1e3 : INFINITY;
}

/* Each run takes a connection only a step further. */
void http_server_flush(struct http_server *server)
{
    for (size_t i = 0; i < FLUSH_RUNS && http_server_is_busy(server); i++)
        MHD_run(server->daemon);
}

void http_server_drain(struct http_server *server)
{
    int listener = MHD_quiesce_daemon(server->daemon);
    if (listener >= 0)
        close(listener);
    server->peers.is_draining = true;
}

bool http_server_is_busy(const struct http_server *server)
{
    const struct http_peer *peer = LIST_FIRST(&server->peers.list);
    while (peer && !peer->progress.has_head)
        peer = LIST_NEXT(peer, link);
    return peer != NULL;
}

/* The library must not be stopped with a connection suspended. */
void http_server_stop(struct http_server *server)
{
    if (!server)
        return;
    for (struct http_peer *peer = LIST_FIRST(&server->peers.list); peer;
         peer = LIST_NEXT(peer, link))
        http_peer_resume(peer);
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    event_loop_remove(server->loop, &server->library);
    event_loop_remove(server->loop, &server->peers.source);
    http_peers_free(&server->peers);
    free(server);
}
