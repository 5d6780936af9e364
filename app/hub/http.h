/* Requests to the Hub, through libcurl. An HTTP error becomes a message that says what to do. */
#pragma once

#include <stdint.h>

#include "engine/base/buffer.h"

enum {
    HTTP_PARTIAL_CONTENT = 206,
    HTTP_UNAUTHORIZED = 401,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_FIRST_SERVER_ERROR = 500,
    HTTP_HEADER_MAX = 2048,
};

/* The response headers that vitro uses. Absent ones are empty. */
struct http_reply {
    long status;
    char commit[HTTP_HEADER_MAX];
    char link[HTTP_HEADER_MAX];
    char error_code[HTTP_HEADER_MAX];
    char retry_after[HTTP_HEADER_MAX];
    char rate_limit[HTTP_HEADER_MAX];
};

struct http_request {
    const char *url;
    uint64_t offset; /* asks for the bytes from here on; the server may send them all instead */
    /* Takes each piece of a successful response's body. Null makes the request a HEAD, which
     * follows no redirect away from the Hub. */
    bool (*receive)(void *context, long status, struct span piece, struct error *error);
    void *context;
    bool is_download; /* chooses HF_HUB_DOWNLOAD_TIMEOUT over HF_HUB_ETAG_TIMEOUT */
};

enum http_outcome {
    HTTP_DONE,
    HTTP_REFUSED,   /* by the server or by `receive`: asking again would not help */
    HTTP_FAILED,    /* the network or the server failed, and retries did not help */
    HTTP_TRUNCATED, /* the body was cut off; the caller decides how to resume */
};

struct http;

/* Reads HF_ENDPOINT, the timeouts and the variables that name certificates. An empty `token` is
 * none; any other goes to the endpoint's host and port alone. */
struct http *http_create(const char *token, struct error *error);
void http_destroy(struct http *http);

/* With no slash at the end. */
const char *http_endpoint(const struct http *http);

/* Appends a file's path to a URL, percent-encoded. */
void http_append_path(struct buffer *url, const char *path);

/* Retries after a server error or a lost connection, waits out a short rate limit, and continues
 * without a token that the Hub rejects. A pending Ctrl-C ends it as refused. */
enum http_outcome http_perform(struct http *http, const struct http_request *request,
                               struct http_reply *reply, struct error *error);
