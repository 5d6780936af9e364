/* One task's dealings with the server: it asks, asks again with fewer fields if need be, relays the
 * answer, and ends in the task's DONE. */
#pragma once

#include "engine/remote/catalog.h"
#include "engine/remote/query.h"
#include "engine/remote/relay.h"
#include "engine/remote/sse.h"

/* What all exchanges share. */
struct service {
    struct server server;
    struct served_model model;
    CURLM *transfers;
    query_fields rejected; /* learnt from the requests so far */
};

/* One try at the request. */
struct attempt {
    json_t *query;
    CURL *curl;
    char failure[CURL_ERROR_SIZE];
    double heard; /* when the request was sent, or the reply last advanced */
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

/* For when libcurl has ended a transfer of an exchange's. */
void exchange_conclude(CURL *curl, CURLcode code);

/* Ends the exchange if it has been cancelled, or if the server had stalled for too long when
 * its socket was last `read_at`. */
void exchange_watch(struct exchange *exchange, double read_at);
