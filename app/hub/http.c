#include "app/hub/http.h"

#include <ctype.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "app/base/console.h"
#include "app/base/signals.h"
#include "app/base/version.h"
#include "app/hub/environment.h"
#include "engine/remote/transfer.h"

enum {
    CONNECT_SECONDS = 15,
    STALL_SECONDS = 60,
    RETRIES_MAX = 4,
    FIRST_BACKOFF_MS = 500, /* doubles with each retry */
    WAITS_MAX = 3,
    WAIT_SECONDS_MAX = 60, /* in all, for one request */
    REDIRECTS_MAX = 8,
    RECEIVE_BYTES = 1 << 18,
};

enum token_state {
    TOKEN_SENT, /* if there is one */
    TOKEN_REJECTED,
    TOKEN_NOT_NEEDED, /* since then a request has succeeded without it */
};

struct http {
    CURL *curl;
    struct curl_slist *authorization;
    enum token_state token;
    struct buffer endpoint;
    long metadata_timeout, download_timeout; /* in seconds; zero for the default */
    bool has_answered;
    CURLcode code; /* of the last transfer */
    char failure[CURL_ERROR_SIZE];
};

struct http_transfer {
    struct http *http;
    const struct http_request *request;
    struct error *error;
    bool refused; /* by `receive`, which has filled `error` */
};

static void store_header(struct span line, const char *name, char value[static HTTP_HEADER_MAX])
{
    size_t start = strlen(name), end = line.size;
    if (end < start || strncasecmp(line.data, name, start) != 0)
        return;
    while (start < end && isspace((unsigned char)line.data[start]))
        start++;
    while (start < end && isspace((unsigned char)line.data[end - 1]))
        end--;
    snprintf(value, HTTP_HEADER_MAX, "%.*s", (int)(end - start), line.data + start);
}

static size_t on_header(const char *data, size_t one, size_t size, void *context)
{
    struct http_reply *reply = context;
    struct span line = {data, one * size};
    store_header(line, "x-repo-commit:", reply->commit);
    store_header(line, "link:", reply->link);
    store_header(line, "x-error-code:", reply->error_code);
    store_header(line, "retry-after:", reply->retry_after);
    store_header(line, "ratelimit:", reply->rate_limit);
    return line.size;
}

static size_t on_body(const char *data, size_t one, size_t size, void *context)
{
    struct http_transfer *transfer = context;
    const struct http_request *request = transfer->request;
    struct span piece = {data, one * size};
    long status = transfer_status(transfer->http->curl);
    if (status / 100 == 2)
        transfer->refused = !request->receive(request->context, status, piece, transfer->error);
    return transfer->refused ? 0 : piece.size;
}

/* libcurl calls this about once a second even when nothing arrives. */
static int on_tick(void *context UNUSED, curl_off_t a UNUSED, curl_off_t b UNUSED,
                   curl_off_t c UNUSED, curl_off_t d UNUSED)
{
    return interrupt_pending();
}

static void configure(struct http *http)
{
    CURL *curl = http->curl;
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "vitro/" VITRO_VERSION);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, http->failure);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)REDIRECTS_MAX);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)RECEIVE_BYTES);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_tick);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    /* libcurl drops this header when a redirect leads to another host or port. */
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, http->authorization);
}

static bool authorize(struct http *http, const char *token)
{
    if (!*token)
        return true;
    SCOPED_BUFFER header = {0};
    buffer_printf(&header, "Authorization: Bearer %s", token);
    http->authorization = header.failed ? NULL : curl_slist_append(NULL, header.data);
    return http->authorization != NULL;
}

struct http *http_create(const char *token, struct error *error)
{
    struct http *http = calloc(1, sizeof *http);
    if (http) {
        const char *endpoint = env_get("HF_ENDPOINT");
        buffer_append_text(&http->endpoint, endpoint ? endpoint : "https://huggingface.co");
        while (path_ends_with(buffer_text(&http->endpoint), "/"))
            buffer_truncate(&http->endpoint, http->endpoint.size - 1);
        http->curl = transfer_create();
    }
    if (!http || !http->curl || http->endpoint.failed || !authorize(http, token)) {
        error_set(error, "libcurl could not be started");
        http_destroy(http);
        return NULL;
    }
    if (!hub_env_timeout("HF_HUB_ETAG_TIMEOUT", &http->metadata_timeout, error) ||
        !hub_env_timeout("HF_HUB_DOWNLOAD_TIMEOUT", &http->download_timeout, error)) {
        http_destroy(http);
        return NULL;
    }
    configure(http);
    return http;
}

void http_destroy(struct http *http)
{
    if (!http)
        return;
    curl_easy_cleanup(http->curl);
    curl_slist_free_all(http->authorization);
    buffer_free(&http->endpoint);
    free(http);
}

const char *http_endpoint(const struct http *http)
{
    return buffer_text(&http->endpoint);
}

void http_append_path(struct buffer *url, const char *path)
{
    for (; *path; path++) {
        if (isascii(*path) && (isalnum(*path) || strchr("/-._~", *path)))
            buffer_append(url, path, 1);
        else
            buffer_printf(url, "%%%02X", (unsigned char)*path);
    }
}

static const char *reason_for(const struct http *http, const struct http_reply *reply)
{
    if (reply->status == HTTP_UNAUTHORIZED && http->authorization)
        return "the Hub did not accept the token in HF_TOKEN or its file";
    if (reply->status == HTTP_UNAUTHORIZED && hub_env_flag("HF_HUB_DISABLE_IMPLICIT_TOKEN"))
        return "the model is gated, private or missing, and HF_HUB_DISABLE_IMPLICIT_TOKEN forbids "
               "sending a token";
    if (strcmp(reply->error_code, "GatedRepo") == 0)
        return "the model is gated: accept its terms on its page, and set HF_TOKEN";
    switch (reply->status) {
    case HTTP_UNAUTHORIZED:
        return "the Hub has no public model of this name: check it, or set HF_TOKEN";
    case 403:
        return "the Hub refused access: check the name, and the rights of HF_TOKEN";
    case 404:
        return "the Hub does not have it: check the name";
    case HTTP_TOO_MANY_REQUESTS:
        return "the Hub has had too many requests: wait, or set HF_TOKEN";
    default:
        return "the Hub could not serve it: try again later";
    }
}

/* The seconds that a rate limit or a busy server asks for; negative if it names none. The Hub sends
 * its RateLimit header with every answer. */
static long seconds_to_wait(const struct http_reply *reply)
{
    bool is_limit = reply->status == HTTP_TOO_MANY_REQUESTS;
    const char *reset = is_limit ? strstr(reply->rate_limit, ";t=") : NULL;
    const char *number = reset ? reset + strlen(";t=") : reply->retry_after;
    bool is_given =
        (is_limit || reply->status >= HTTP_FIRST_SERVER_ERROR) && isdigit((unsigned char)*number);
    return is_given ? strtol(number, NULL, 10) : -1;
}

static enum http_outcome explain_status(const struct http *http, const struct http_reply *reply,
                                        struct error *error)
{
    long seconds = seconds_to_wait(reply);
    if (seconds > 0)
        error_set(error, "%s (HTTP %ld, for another %ld s)", reason_for(http, reply), reply->status,
                  seconds);
    else
        error_set(error, "%s (HTTP %ld)", reason_for(http, reply), reply->status);
    return reply->status >= HTTP_FIRST_SERVER_ERROR ? HTTP_FAILED : HTTP_REFUSED;
}

static bool is_on_hub(const struct http *http, const char *url)
{
    return strncmp(url, http_endpoint(http), http->endpoint.size) == 0 &&
           url[http->endpoint.size] == '/';
}

/* A renamed repository redirects within the Hub; a large file's last redirect leaves it. */
static CURLcode perform_head(struct http *http)
{
    CURLcode code = curl_easy_perform(http->curl);
    for (int hop = 0; code == CURLE_OK && hop < REDIRECTS_MAX; hop++) {
        char *next = NULL;
        curl_easy_getinfo(http->curl, CURLINFO_REDIRECT_URL, &next);
        if (!next || !is_on_hub(http, next))
            break;
        curl_easy_setopt(http->curl, CURLOPT_URL, next);
        code = curl_easy_perform(http->curl);
    }
    return code;
}

static void set_timeout(struct http *http, const struct http_request *request)
{
    long seconds = request->is_download ? http->download_timeout : http->metadata_timeout;
    curl_easy_setopt(http->curl, CURLOPT_LOW_SPEED_TIME, seconds ? seconds : (long)STALL_SECONDS);
    curl_easy_setopt(http->curl, CURLOPT_CONNECTTIMEOUT, seconds ? seconds : (long)CONNECT_SECONDS);
}

static enum http_outcome perform_once(struct http *http, const struct http_request *request,
                                      struct http_reply *reply, struct error *error)
{
    *reply = (struct http_reply){0};
    if (!is_on_hub(http, request->url)) {
        error_set(error, "the Hub's answer leads away from %s", http_endpoint(http));
        return HTTP_REFUSED;
    }
    struct http_transfer transfer = {http, request, error, false};
    char range[32];
    snprintf(range, sizeof range, "%llu-", (unsigned long long)request->offset);
    curl_easy_setopt(http->curl, CURLOPT_URL, request->url);
    curl_easy_setopt(http->curl, CURLOPT_RANGE, request->offset > 0 ? range : NULL);
    curl_easy_setopt(http->curl, request->receive ? CURLOPT_HTTPGET : CURLOPT_NOBODY, 1L);
    curl_easy_setopt(http->curl, CURLOPT_FOLLOWLOCATION, request->receive ? 1L : 0L);
    curl_easy_setopt(http->curl, CURLOPT_HEADERDATA, reply);
    curl_easy_setopt(http->curl, CURLOPT_WRITEDATA, &transfer);
    set_timeout(http, request);

    http->code = request->receive ? curl_easy_perform(http->curl) : perform_head(http);
    reply->status = transfer_status(http->curl);
    http->has_answered |= reply->status != 0;
    if (transfer.refused)
        return HTTP_REFUSED;
    if (http->code != CURLE_OK) {
        error_set(error, "the connection to %s failed: %s", http_endpoint(http),
                  *http->failure ? http->failure : curl_easy_strerror(http->code));
        if (interrupt_pending())
            return HTTP_REFUSED;
        return request->receive && reply->status / 100 == 2 ? HTTP_TRUNCATED : HTTP_FAILED;
    }
    long first_failure = request->receive ? 300 : 400;
    return reply->status < first_failure ? HTTP_DONE : explain_status(http, reply, error);
}

/* The Hub rejects an expired or revoked token even for a public file. */
static enum http_outcome perform_authorized(struct http *http, const struct http_request *request,
                                            struct http_reply *reply, struct error *error)
{
    enum http_outcome outcome = perform_once(http, request, reply, error);
    if (reply->status == HTTP_UNAUTHORIZED && http->authorization && http->token == TOKEN_SENT) {
        http->token = TOKEN_REJECTED;
        curl_easy_setopt(http->curl, CURLOPT_HTTPHEADER, NULL);
        outcome = perform_once(http, request, reply, error);
    }
    if (outcome == HTTP_DONE && http->token == TOKEN_REJECTED) {
        http->token = TOKEN_NOT_NEEDED;
        console_note(
            "the Hub did not accept the token in HF_TOKEN or its file; going on without it");
    }
    return outcome;
}

/* A Hub that was never reached is not retried, so that an offline machine fails at once. */
static bool is_transient(const struct http *http)
{
    return http->has_answered || http->code == CURLE_GOT_NOTHING ||
           http->code == CURLE_RECV_ERROR || http->code == CURLE_SEND_ERROR ||
           http->code == CURLE_SSL_CONNECT_ERROR || http->code == CURLE_HTTP2 ||
           http->code == CURLE_HTTP2_STREAM;
}

/* False if Ctrl-C ended the wait. */
static bool wait_for(long milliseconds)
{
    poll(&(struct pollfd){.fd = signals_descriptor(), .events = POLLIN}, 1, (int)milliseconds);
    return !interrupt_pending();
}

enum http_outcome http_perform(struct http *http, const struct http_request *request,
                               struct http_reply *reply, struct error *error)
{
    long wait_budget = WAIT_SECONDS_MAX;
    for (int waits = 0, retries = 0;;) {
        enum http_outcome outcome = perform_authorized(http, request, reply, error);
        long seconds = seconds_to_wait(reply), milliseconds;
        if (seconds >= 0) {
            if (seconds > wait_budget || waits++ == WAITS_MAX)
                return outcome;
            console_note("the Hub has had too many requests; waiting %ld s", seconds);
            wait_budget -= seconds;
            milliseconds = seconds * 1000;
        } else if (outcome == HTTP_FAILED && is_transient(http) && retries < RETRIES_MAX) {
            milliseconds = (long)FIRST_BACKOFF_MS << retries++;
        } else {
            return outcome;
        }
        if (!wait_for(milliseconds))
            return HTTP_REFUSED;
    }
}
