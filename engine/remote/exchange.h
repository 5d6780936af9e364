/* One task's HTTP exchange: it sends the request, retries it without fields that the server
 * rejects, relays the response, and emits the task's DONE. */
#pragma once

#include "engine/remote/query.h"
#include "engine/remote/relay.h"
#include "engine/remote/server.h"

/* What all exchanges share. */
struct service {
    struct server server;
    struct buffer model; /* the server's name for it: untrusted text */
    size_t context;      /* zero if the server does not say */
    CURLM *transfers;
    query_fields rejected; /* by earlier requests */
};

/* One HTTP request. */
struct attempt {
    json_t *query;
    CURL *curl;
    char failure[CURL_ERROR_SIZE];
    double progressed_at; /* when the request was sent, or the reply last advanced */
    struct sse sse;
    bool streaming;     /* the answer is known to be events */
    struct buffer body; /* all that came before that; or the event that was at fault */
    bool too_large;
    enum relay_result result;
};

/* Zeroed, it is idle; and it is zeroed again when it ends. */
struct exchange {
    struct service *service;
    struct relay relay;
    query_fields left_out;
    struct attempt attempt;
};

static inline bool exchange_is_idle(const struct exchange *exchange)
{
    return !exchange->service;
}

void exchange_begin(struct exchange *exchange, struct service *service,
                    const struct backend_host *host, const struct task *task);

/* Call it when libcurl has ended an exchange's transfer. */
void exchange_finish_transfer(CURL *curl, CURLcode code);

/* Ends the exchange if it has been cancelled, or if the server had stalled for too long when
 * its socket was last `read_at`. */
void exchange_watch(struct exchange *exchange, double read_at);
