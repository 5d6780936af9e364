#include "app/serve/http_peer.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <microhttpd.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "app/serve/serve_limits.h"
#include "engine/base/clock.h"

enum { LINGER_SECONDS = 5, HANG_UP_SECONDS = 1, DISCARD_SIZE = 32 * 1024 };

static void watch(struct http_peer *peer, int operation, uint32_t events)
{
    epoll_ctl(peer->peers->source.descriptor, operation, peer->descriptor,
              &(struct epoll_event){events, {.ptr = peer}});
}

void http_peer_watch(struct http_peer *peer)
{
    watch(peer, EPOLL_CTL_MOD, EPOLLRDHUP | EPOLLONESHOT);
}

static void set_deadline(struct http_peer *peer, double seconds)
{
    struct event_source *watched = &peer->peers->source;
    peer->deadline = clock_seconds() + seconds;
    watched->deadline = fmin(watched->deadline, peer->deadline);
}

void http_peer_suspend(struct http_peer *peer)
{
    peer->progress.is_suspended = true;
    MHD_suspend_connection(peer->connection);
}

void http_peer_resume(struct http_peer *peer)
{
    if (peer->progress.is_suspended)
        MHD_resume_connection(peer->connection);
    peer->progress.is_suspended = false;
    peer->peers->has_work = true;
}

static void notify_owner(struct http_peer *peer)
{
    const struct http_handlers *handlers = &peer->peers->handlers;
    void *owner = peer->exchange.owner;
    peer->exchange.owner = NULL;
    if (owner)
        handlers->on_disconnect(handlers->context, owner);
}

void http_peer_drop(struct http_peer *peer)
{
    watch(peer, EPOLL_CTL_DEL, 0);
    shutdown(peer->descriptor, SHUT_RDWR);
    peer->deadline = INFINITY;
    peer->progress.is_dropped = true;
    http_peer_resume(peer);
}

static void remove_peer(struct http_peer *peer)
{
    watch(peer, EPOLL_CTL_DEL, 0);
    if (!peer->connection)
        close(peer->descriptor);
    peer->peers->count--;
    LIST_REMOVE(peer, link);
    free(peer);
}

void http_peer_close(struct http_peer *peer)
{
    bool lingers =
        peer->must_linger && peer->peers->count <= SERVE_CONNECTIONS_MAX + HTTP_SPARE_CONNECTIONS;
    int copy = lingers ? fcntl(peer->descriptor, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0) {
        remove_peer(peer);
        return;
    }
    watch(peer, EPOLL_CTL_DEL, 0);
    peer->connection = NULL;
    peer->descriptor = copy;
    watch(peer, EPOLL_CTL_ADD, EPOLLIN);
    set_deadline(peer, LINGER_SECONDS);
}

static void discard_input(struct http_peer *peer)
{
    char bytes[DISCARD_SIZE];
    ssize_t size = recv(peer->descriptor, bytes, sizeof bytes, MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        remove_peer(peer);
}

static void end_peer(struct http_peer *peer)
{
    if (!peer->connection) {
        remove_peer(peer);
        return;
    }
    http_peer_drop(peer);
    notify_owner(peer);
}

/* A client may close its side right after a request, and still read an answer that is quick. */
static void take_hang_up(struct http_peer *peer)
{
    if (peer->exchange.owner)
        end_peer(peer);
    else
        set_deadline(peer, HANG_UP_SECONDS);
}

static void end_overdue_peers(struct http_peers *peers)
{
    double now = clock_seconds();
    peers->source.deadline = INFINITY;
    for (struct http_peer *peer = LIST_FIRST(&peers->list), *next; peer; peer = next) {
        next = LIST_NEXT(peer, link);
        if (now >= peer->deadline)
            end_peer(peer);
        else
            peers->source.deadline = fmin(peers->source.deadline, peer->deadline);
    }
}

static void on_watched(void *context, short revents UNUSED)
{
    struct http_peers *peers = context;
    struct epoll_event events[64];
    int count = epoll_wait(peers->source.descriptor, events, COUNT_OF(events), 0);
    for (int i = 0; i < count; i++) {
        struct http_peer *peer = events[i].data.ptr;
        (peer->connection ? take_hang_up : discard_input)(peer);
    }
    if (clock_seconds() >= peers->source.deadline)
        end_overdue_peers(peers);
}

void http_peer_reset(struct http_peer *peer)
{
    notify_owner(peer);
    http_peer_watch(peer);
    buffer_free(&peer->exchange.body);
    buffer_free(&peer->exchange.output);
    buffer_free(&peer->progress.header_values);
    peer->progress = (struct http_progress){.is_dropped = peer->progress.is_dropped};
    set_deadline(peer, SERVE_TIMEOUT_SECONDS);
}

struct http_peer *http_peer_open(struct http_peers *peers, struct MHD_Connection *connection)
{
    struct http_peer *peer = malloc(sizeof *peer);
    if (!peer)
        return NULL;
    *peer = (struct http_peer){
        .exchange.is_over_limit = ++peers->count > SERVE_CONNECTIONS_MAX,
        .peers = peers,
        .connection = connection,
        .descriptor =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
    };
    LIST_INSERT_HEAD(&peers->list, peer, link);
    watch(peer, EPOLL_CTL_ADD, EPOLLRDHUP | EPOLLONESHOT);
    set_deadline(peer, peer->exchange.is_over_limit ? LINGER_SECONDS : SERVE_TIMEOUT_SECONDS);
    return peer;
}

bool http_peers_init(struct http_peers *peers, struct http_handlers handlers)
{
    *peers = (struct http_peers){
        .handlers = handlers,
        .source = {epoll_create1(EPOLL_CLOEXEC), POLLIN, INFINITY, on_watched, peers},
    };
    return peers->source.descriptor >= 0;
}

void http_peers_free(struct http_peers *peers)
{
    for (struct http_peer *peer = LIST_FIRST(&peers->list), *next; peer; peer = next) {
        next = LIST_NEXT(peer, link);
        remove_peer(peer);
    }
    if (peers->source.descriptor >= 0)
        close(peers->source.descriptor);
}
