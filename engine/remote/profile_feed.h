/* Keeps a mirror of a vitro server's profile current, by polling its /metrics while a request runs
 * and once after. A failure only leaves the mirror as it was. */
#pragma once

#include <stdatomic.h>

#include "engine/remote/server.h"

/* Set the first two fields, and zero the rest. */
struct profile_feed {
    const struct server *server;
    CURLM *transfers;
    struct curl_slist *headers;
    struct profile *_Atomic mirror; /* null until it is opened; the feed does nothing before */

    CURL *curl; /* the poll that is under way; or null */
    char failure[CURL_ERROR_SIZE];
    struct buffer body;
    double due;
    enum { FEED_IDLE, FEED_LIVE, FEED_LAST_POLL } state;
};

/* Fetches the mirror, which may take a few seconds. The client's thread calls it, once. */
void profile_feed_open(struct profile_feed *feed);
void profile_feed_close(struct profile_feed *feed);

/* The engine's thread calls these. `busy` tells whether any request runs. False once it is idle. */
bool profile_feed_advance(struct profile_feed *feed, bool busy);

/* The feed's transfer among `transfers`; or null. */
static inline CURL *profile_feed_transfer(const struct profile_feed *feed)
{
    return feed->state == FEED_IDLE ? NULL : feed->curl;
}

/* Call it when libcurl has ended that transfer. */
void profile_feed_finish_transfer(struct profile_feed *feed, CURLcode code);
