#include "engine/remote/profile_feed.h"

#include "engine/base/clock.h"
#include "engine/profile/counters.h"
#include "engine/profile/mirror.h"

static const double POLL_SECONDS = 0.2;
static const long TIMEOUT_MILLISECONDS = 3000;
static const size_t MOST_BYTES = 16 << 20;

static bool make_headers(struct profile_feed *feed)
{
    feed->headers = curl_slist_append(NULL, "Accept: " PROFILE_MEDIA_TYPE);
    bool made = feed->headers != NULL;
    for (const struct curl_slist *header = feed->server->headers; made && header;
         header = header->next)
        made = curl_slist_append(feed->headers, header->data) != NULL;
    return made;
}

static size_t on_body(const char *data, size_t one, size_t size, void *context)
{
    struct buffer *body = context;
    buffer_append(body, data, one * size);
    return body->size > MOST_BYTES || body->failed ? 0 : one * size;
}

/* The route is beside /v1, and libcurl resolves the dots. */
static bool create_transfer(struct profile_feed *feed)
{
    feed->curl = server_transfer(feed->server, "/../metrics", feed->failure);
    if (!feed->curl)
        return false;
    curl_easy_setopt(feed->curl, CURLOPT_HTTPHEADER, feed->headers);
    curl_easy_setopt(feed->curl, CURLOPT_TIMEOUT_MS, TIMEOUT_MILLISECONDS);
    curl_easy_setopt(feed->curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(feed->curl, CURLOPT_WRITEDATA, &feed->body);
    return true;
}

static void drop_transfer(struct profile_feed *feed)
{
    curl_easy_cleanup(feed->curl); /* which takes it out of `transfers` too */
    feed->curl = NULL;
    buffer_free(&feed->body);
}

static bool has_succeeded(const struct profile_feed *feed, CURLcode code)
{
    return code == CURLE_OK && transfer_status(feed->curl) == 200;
}

void profile_feed_open(struct profile_feed *feed)
{
    struct profile *mirror = NULL;
    if (make_headers(feed) && create_transfer(feed) &&
        has_succeeded(feed, curl_easy_perform(feed->curl)))
        mirror = profile_mirror_create(buffer_span(&feed->body), feed->server->host);
    drop_transfer(feed);
    feed->mirror = mirror;
}

void profile_feed_close(struct profile_feed *feed)
{
    drop_transfer(feed);
    curl_slist_free_all(feed->headers);
    profile_destroy(feed->mirror);
}

static void start_poll(struct profile_feed *feed)
{
    drop_transfer(feed);
    if (!create_transfer(feed) || curl_multi_add_handle(feed->transfers, feed->curl) != CURLM_OK)
        profile_feed_finish_transfer(feed, CURLE_OUT_OF_MEMORY);
}

bool profile_feed_advance(struct profile_feed *feed, bool busy)
{
    if (!feed->mirror)
        return false;
    if (busy && feed->state != FEED_LIVE) {
        profile_mirror_begin(feed->mirror);
        feed->state = FEED_LIVE;
    }
    if (busy && !feed->curl && clock_seconds() >= feed->due) {
        start_poll(feed);
    } else if (!busy && feed->state == FEED_LIVE) {
        feed->state = FEED_LAST_POLL;
        start_poll(feed);
    }
    return feed->state != FEED_IDLE;
}

void profile_feed_finish_transfer(struct profile_feed *feed, CURLcode code)
{
    if (has_succeeded(feed, code))
        profile_mirror_update(feed->mirror, buffer_span(&feed->body));
    drop_transfer(feed);
    feed->due = clock_seconds() + POLL_SECONDS;
    if (feed->state == FEED_LAST_POLL) {
        profile_mirror_end(feed->mirror);
        feed->state = FEED_IDLE;
    }
}
