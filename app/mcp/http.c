/* The streamable HTTP transport: each message is a POST, answered by JSON or by a stream of
 * events. Only the URL's host is ever shown, since any other part may hold a secret. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "app/base/version.h"
#include "app/mcp/headers.h"
#include "app/mcp/message.h"
#include "app/mcp/secrets.h"
#include "app/mcp/transport.h"
#include "engine/base/clock.h"
#include "engine/remote/sse.h"
#include "engine/remote/transfer.h"

enum {
    REDIRECTS_MAX = 3,
    NOTICES_MAX = 64, /* notices in flight: notifications and responses, which get no answer */
    NOTICE_SECONDS = 10,
    CLOSE_SECONDS = 1,
    HEADER_BYTES_MAX = 1 << 18, /* in one response; older libcurl has no limit */
    HTTP_NOT_FOUND = 404,
};

struct mcp_post {
    struct mcp_post *next;
    json_int_t id;
    CURL *curl;
    struct curl_slist *headers;
    bool had_session;
    int redirects;
    size_t header_bytes;
    struct buffer *new_session; /* where the answer's session goes; null unless it initializes */
    struct buffer received;
    struct sse events;
    bool is_too_large;
    bool has_ended;
    CURLcode code;
    char failure[CURL_ERROR_SIZE];
};

struct mcp_http {
    struct mcp_transport transport;
    const struct mcp_config *config;
    struct mcp_listener listener;
    CURLM *transfers;
    CURLU *url;
    struct mcp_post *posts;
    struct buffer session;
    const char *version; /* of the last message */
};

static struct buffer url_part(CURLU *url, CURLUPart part)
{
    struct buffer copy = {0};
    char *text = NULL;
    if (curl_url_get(url, part, &text, part == CURLUPART_PORT ? CURLU_DEFAULT_PORT : 0) ==
        CURLUE_OK)
        buffer_append_text(&copy, text);
    curl_free(text);
    return copy;
}

/* "SCHEME://HOST:PORT" */
static struct buffer url_origin(CURLU *url)
{
    SCOPED_BUFFER scheme = url_part(url, CURLUPART_SCHEME), host = url_part(url, CURLUPART_HOST),
                  port = url_part(url, CURLUPART_PORT);
    struct buffer origin = {.failed = scheme.size == 0 || host.size == 0 || port.size == 0};
    buffer_printf(&origin, "%s://%s:%s", buffer_text(&scheme), buffer_text(&host),
                  buffer_text(&port));
    return origin;
}

static size_t on_header(const char *line, size_t one, size_t size, void *context)
{
    static const char name[] = "Mcp-Session-Id:";
    struct mcp_post *post = context;
    post->header_bytes += size;
    if (post->header_bytes > HEADER_BYTES_MAX)
        return 0;
    if (!post->new_session || size < strlen(name) || strncasecmp(line, name, strlen(name)) != 0)
        return one * size;
    buffer_free(post->new_session);
    for (size_t i = strlen(name); i < size; i++) {
        if (line[i] > ' ' && line[i] <= '~')
            buffer_append(post->new_session, line + i, 1);
    }
    return one * size;
}

/* Only stores: a message may need a response, and no transfer can start inside a callback. */
static size_t on_body(const char *bytes, size_t one, size_t size, void *context)
{
    struct mcp_post *post = context;
    if (post->id == MCP_NO_REQUEST)
        return one * size;
    post->is_too_large |= post->received.size + size > MCP_MESSAGE_BYTES_MAX;
    if (!post->is_too_large)
        buffer_append(&post->received, bytes, size);
    return post->is_too_large || post->received.failed ? 0 : one * size;
}

static bool start_transfer(struct mcp_http *http, struct mcp_post *post)
{
    SCOPED_BUFFER url = url_part(http->url, CURLUPART_URL);
    /* A proxy only tunnels HTTPS, but it could read the keys and the text of plain HTTP. */
    if (strncmp(buffer_text(&url), "https:", strlen("https:")) != 0)
        curl_easy_setopt(post->curl, CURLOPT_PROXY, "");
    return url.data && curl_easy_setopt(post->curl, CURLOPT_URL, url.data) == CURLE_OK &&
           curl_multi_add_handle(http->transfers, post->curl) == CURLM_OK;
}

static void remove_post(struct mcp_http *http, struct mcp_post *post)
{
    struct mcp_post **link = &http->posts;
    while (*link != post)
        link = &(*link)->next;
    *link = post->next;
    curl_multi_remove_handle(http->transfers, post->curl);
    curl_easy_cleanup(post->curl);
    curl_slist_free_all(post->headers);
    buffer_free(&post->received);
    sse_free(&post->events);
    free(post);
}

/* Takes the headers. With no body, it is the DELETE that ends a session. */
static struct mcp_post *add_post(struct mcp_http *http, json_int_t id, struct mcp_headers headers,
                                 const char *body)
{
    struct mcp_post *post = headers.failed ? NULL : malloc(sizeof *post);
    CURL *curl = post ? transfer_create() : NULL;
    if (!curl) {
        curl_slist_free_all(headers.list);
        free(post);
        return NULL;
    }
    *post = (struct mcp_post){.next = http->posts,
                              .id = id,
                              .curl = curl,
                              .headers = headers.list,
                              .had_session = http->session.size > 0};
    http->posts = post;
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "vitro/" VITRO_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L); /* a cancel does not wait for a name server */
#endif
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, id == MCP_NO_REQUEST ? (long)NOTICE_SECONDS : 0L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, post->failure);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, post->headers);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, post);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, post);
    CURLcode code = body ? curl_easy_setopt(curl, CURLOPT_COPYPOSTFIELDS, body)
                         : curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, "DELETE");
    if (code == CURLE_OK && start_transfer(http, post))
        return post;
    remove_post(http, post);
    return NULL;
}

static size_t count_notices(const struct mcp_http *http)
{
    size_t count = 0;
    for (const struct mcp_post *post = http->posts; post; post = post->next)
        count += post->id == MCP_NO_REQUEST;
    return count;
}

static bool http_send(struct mcp_transport *transport, const struct mcp_outgoing *outgoing,
                      struct error *error)
{
    struct mcp_http *http = (struct mcp_http *)transport;
    if (outgoing->id == MCP_NO_REQUEST && count_notices(http) >= NOTICES_MAX)
        return FAIL(error, "the server does not take its messages");
    bool initializes = strcmp(json_text_field(outgoing->message, "method"), "initialize") == 0;
    if (initializes || outgoing->is_stateless)
        buffer_free(&http->session);
    http->version = outgoing->version ? outgoing->version : "";
    struct mcp_headers headers =
        mcp_headers_create(http->config->headers, http->version, buffer_text(&http->session));
    if (outgoing->is_stateless)
        mcp_headers_add_routing(&headers, outgoing->message, outgoing->schema);
    char *body = json_dumps(outgoing->message, JSON_COMPACT);
    headers.failed |= !body;
    struct mcp_post *post = add_post(http, outgoing->id, headers, body);
    free(body);
    if (post && initializes)
        post->new_session = &http->session;
    return post || FAIL_MEMORY(error);
}

/* Web frameworks redirect /mcp to /mcp/. Any other origin would be handed the keys. */
static bool follow_redirect(struct mcp_http *http, struct mcp_post *post)
{
    long status = transfer_status(post->curl);
    char *location = NULL;
    curl_easy_getinfo(post->curl, CURLINFO_REDIRECT_URL, &location);
    if ((status != 307 && status != 308) || !location || post->redirects++ == REDIRECTS_MAX)
        return false;
    CURLU *target = curl_url();
    curl_url_set(target, CURLUPART_URL, location, 0);
    SCOPED_BUFFER ours = url_origin(http->url), theirs = url_origin(target),
                  path = url_part(target, CURLUPART_PATH),
                  query = url_part(target, CURLUPART_QUERY);
    curl_url_cleanup(target);
    if (ours.failed || theirs.failed || strcasecmp(ours.data, theirs.data) != 0)
        return false;
    curl_url_set(http->url, CURLUPART_PATH, path.data, 0);
    curl_url_set(http->url, CURLUPART_QUERY, query.data, 0);
    curl_multi_remove_handle(http->transfers, post->curl);
    buffer_truncate(&post->received, 0);
    return start_transfer(http, post);
}

static json_t *deliver(struct mcp_http *http, struct mcp_post *post, struct span text)
{
    post->is_too_large |= !mcp_message_fits(text);
    json_t *message = post->is_too_large ? NULL : mcp_message_parse(text);
    if (message && transfer_status(post->curl) / 100 == 2)
        http->listener.on_message(http->listener.context, message);
    return message;
}

static void deliver_events(struct mcp_http *http, struct mcp_post *post)
{
    static const char stream[] = "text/event-stream";
    char *type = NULL;
    curl_easy_getinfo(post->curl, CURLINFO_CONTENT_TYPE, &type);
    if (!type || strncasecmp(type, stream, strlen(stream)) != 0)
        return;
    struct span bytes = buffer_span(&post->received);
    struct sse_event event;
    enum sse_result result;
    while ((result = sse_next(&post->events, &bytes, &event)) == SSE_EVENT)
        json_decref(deliver(http, post, event.data));
    post->is_too_large |= result == SSE_TOO_LARGE;
    buffer_truncate(&post->received, 0);
}

static const char *status_meaning(long status)
{
    switch (status) {
    case 401:
    case 403:
        return "the server refused access: check the key in \"headers\"; OAuth is not supported";
    case HTTP_NOT_FOUND:
    case 405:
        return "the server takes no MCP request at this URL: check it; the old SSE transport is "
               "not supported";
    default:
        return status / 100 == 2   ? "the server's response holds no answer in MCP"
               : status / 100 == 3 ? "the server redirects elsewhere: give it the final URL"
               : status / 100 == 4 ? "the server refused the request"
                                   : "the server failed";
    }
}

static void explain_end(const struct mcp_http *http, const struct mcp_post *post,
                        const json_t *body, struct error *error)
{
    SCOPED_BUFFER origin = url_origin(http->url), words = {0};
    if (post->is_too_large) {
        error_set(error, MCP_TOO_LARGE);
    } else if (post->code != CURLE_OK) {
        const char *cause = *post->failure ? post->failure : curl_easy_strerror(post->code);
        mcp_secrets_quote(http->config->secrets, span_of(cause), &words);
        error_set(error, "the connection failed: %s", buffer_text(&words));
    } else {
        long status = transfer_status(post->curl);
        buffer_printf(&words, "%s (HTTP %ld)", status_meaning(status), status);
        mcp_message_error(body, http->config->secrets, buffer_text(&words), error);
    }
    error_prefix(error, "%s", buffer_text(&origin));
}

/* The failure is ignored if the body has answered the request. */
static void end_request(struct mcp_http *http, struct mcp_post *post)
{
    json_auto_t *body = deliver(http, post, buffer_span(&post->received));
    struct error error;
    explain_end(http, post, body, &error);
    bool is_lost = post->had_session && transfer_status(post->curl) == HTTP_NOT_FOUND;
    http->listener.on_failure(http->listener.context, post->id,
                              is_lost ? MCP_SESSION_LOST : MCP_FAILED, &error);
}

static void mark_ended_posts(struct mcp_http *http)
{
    int left;
    for (const CURLMsg *done; (done = curl_multi_info_read(http->transfers, &left));) {
        struct mcp_post *post = http->posts;
        while (post->curl != done->easy_handle)
            post = post->next;
        post->code = done->data.result;
        post->has_ended = post->code != CURLE_OK || !follow_redirect(http, post);
    }
}

static bool http_wait(struct mcp_transport *transport, int wakeup, double seconds,
                      struct error *error)
{
    struct mcp_http *http = (struct mcp_http *)transport;
    struct curl_waitfd extra = {.fd = wakeup, .events = CURL_WAIT_POLLIN};
    int running, milliseconds = (int)fmin(ceil(seconds * 1e3), INT_MAX);
    CURLMcode code = curl_multi_poll(http->transfers, &extra, wakeup >= 0, milliseconds, NULL);
    if (code == CURLM_OK)
        code = curl_multi_perform(http->transfers, &running);
    if (code != CURLM_OK)
        return FAIL(error, "libcurl failed: %s", curl_multi_strerror(code));
    mark_ended_posts(http);
    for (struct mcp_post *post = http->posts, *next; post; post = next) {
        next = post->next;
        deliver_events(http, post);
        if (!post->has_ended && !post->is_too_large)
            continue;
        if (post->id != MCP_NO_REQUEST)
            end_request(http, post);
        remove_post(http, post);
    }
    return true;
}

static bool http_is_delivering(const struct mcp_transport *transport)
{
    return count_notices((const struct mcp_http *)transport) > 0;
}

static void http_forget(struct mcp_transport *transport, json_int_t id)
{
    struct mcp_http *http = (struct mcp_http *)transport;
    struct mcp_post *post = http->posts;
    while (post && post->id != id)
        post = post->next;
    if (post)
        remove_post(http, post);
}

static void deliver_notices(struct mcp_http *http, double deadline)
{
    while (count_notices(http) > 0) {
        double left = deadline - clock_seconds();
        if (left <= 0 || !http_wait(&http->transport, -1, left, IGNORED_ERROR))
            return;
    }
}

static void http_close(struct mcp_transport *transport)
{
    struct mcp_http *http = (struct mcp_http *)transport;
    double deadline = clock_seconds() + CLOSE_SECONDS;
    deliver_notices(http, deadline);
    if (http->session.size > 0) {
        add_post(http, MCP_NO_REQUEST,
                 mcp_headers_create(http->config->headers, http->version, http->session.data),
                 NULL);
        deliver_notices(http, deadline);
    }
    while (http->posts)
        remove_post(http, http->posts);
    curl_multi_cleanup(http->transfers);
    curl_url_cleanup(http->url);
    buffer_free(&http->session);
    free(http);
}

struct mcp_transport *mcp_http_open(const struct mcp_config *config, struct mcp_listener listener,
                                    struct error *error)
{
    struct mcp_http *http = malloc(sizeof *http);
    if (!http)
        return FAIL_NULL_MEMORY(error);
    *http = (struct mcp_http){.transport = {.send = http_send,
                                            .wait = http_wait,
                                            .is_delivering = http_is_delivering,
                                            .forget = http_forget,
                                            .close = http_close},
                              .config = config,
                              .listener = listener,
                              .transfers = curl_multi_init(),
                              .url = curl_url()};
    if (http->transfers &&
        curl_url_set(http->url, CURLUPART_URL, json_string_value(config->url), 0) == CURLUE_OK)
        return &http->transport;
    http_close(&http->transport);
    return FAIL_NULL(error, "libcurl could not be started");
}
