#include "engine/remote/server.h"

#include <ctype.h>
#include <stdio.h>

#include "engine/base/env.h"
#include "engine/base/reply_layout.h"
#include "engine/base/text.h"
#include "engine/remote/wire.h"

enum {
    MOST_TIMEOUT_SECONDS = 1000000,
    QUOTE_BYTES = 400,
};

static void append_part(struct buffer *out, CURLU *url, CURLUPart part, unsigned flags)
{
    char *text = NULL;
    if (curl_url_get(url, part, &text, flags) == CURLUE_OK)
        buffer_append_text(out, text);
    curl_free(text);
}

static bool drop_ending(struct buffer *text, const char *ending)
{
    if (!span_ends_with(buffer_span(text), ending))
        return false;
    buffer_truncate(text, text->size - strlen(ending));
    return true;
}

static bool read_url(struct server *server, const char *url, struct error *error)
{
    server->encrypted = strncasecmp(url, "https://", strlen("https://")) == 0;
    server->url = curl_url();
    if (!server->url)
        return FAIL_MEMORY(error);
    if ((!server->encrypted && strncasecmp(url, "http://", strlen("http://")) != 0) ||
        curl_url_set(server->url, CURLUPART_URL, url, 0) != CURLUE_OK) {
        error_set(error, "--api needs a whole URL, of the form http://HOST:PORT/v1 or https://...");
        error->wrong_usage = true;
        return false;
    }
    append_part(&server->path, server->url, CURLUPART_PATH, 0);
    while (drop_ending(&server->path, "/") || drop_ending(&server->path, "/chat/completions"))
        continue;
    append_part(&server->secrets[SECRET_PASSWORD], server->url, CURLUPART_PASSWORD,
                CURLU_URLDECODE);
    append_part(&server->secrets[SECRET_QUERY], server->url, CURLUPART_QUERY, 0);

    SCOPED_BUFFER host = {0};
    append_part(&host, server->url, CURLUPART_HOST, 0);
    buffer_append_text(&host, ":");
    append_part(&host, server->url, CURLUPART_PORT, 0);
    drop_ending(&host, ":");
    server_quote(server, buffer_span(&host), server->host, sizeof server->host);
    return (*server->host && !server->path.failed) || FAIL_MEMORY(error);
}

/* A key read from a file may end in a line break. One inside it would start another header. */
static bool read_key(struct server *server, const char *key, struct error *error)
{
    while (isspace((unsigned char)*key))
        key++;
    size_t size = strlen(key);
    while (size > 0 && isspace((unsigned char)key[size - 1]))
        size--;
    for (size_t i = 0; i < size; i++) {
        if (!isascii(key[i]) || !isprint(key[i]))
            return FAIL(error, "VITRO_API_KEY must be one line of printable ASCII");
    }
    buffer_append(&server->secrets[SECRET_KEY], key, size);
    return !server->secrets[SECRET_KEY].failed || FAIL_MEMORY(error);
}

static bool read_timeout(struct server *server, struct error *error)
{
    const char *text = env_get(SERVER_TIMEOUT_SETTING);
    if (!text)
        return true;
    char *end = NULL;
    server->timeout = strtod(text, &end);
    return (!*end && server->timeout > 0 && server->timeout <= MOST_TIMEOUT_SECONDS) ||
           FAIL(error, "%s must be a number of seconds, above 0 and up to %d",
                SERVER_TIMEOUT_SETTING, MOST_TIMEOUT_SECONDS);
}

static bool add_header(struct server *server, const char *header)
{
    struct curl_slist *longer = curl_slist_append(server->headers, header);
    if (longer)
        server->headers = longer;
    return longer != NULL;
}

static bool make_headers(struct server *server, struct error *error)
{
    const struct buffer *key = &server->secrets[SECRET_KEY];
    SCOPED_BUFFER bearer = {0};
    buffer_printf(&bearer, "Authorization: Bearer %s", buffer_text(key));
    /* An empty Expect keeps libcurl from waiting for 100 Continue before a long request. */
    bool made = add_header(server, "Content-Type: application/json") &&
                add_header(server, "Expect:") && !bearer.failed &&
                (key->size == 0 || add_header(server, bearer.data));
    return made || FAIL_MEMORY(error);
}

bool server_open(struct server *server, const char *url, const char *key, struct error *error)
{
    return read_key(server, key ? key : "", error) && read_url(server, url, error) &&
           read_timeout(server, error) && make_headers(server, error);
}

void server_close(struct server *server)
{
    curl_url_cleanup(server->url);
    buffer_free(&server->path);
    for (size_t i = 0; i < SECRET_COUNT; i++)
        buffer_free(&server->secrets[i]);
    curl_slist_free_all(server->headers);
}

static bool set_url(CURL *curl, const struct server *server, const char *route)
{
    SCOPED_BUFFER path = {0};
    buffer_printf(&path, "%s%s", buffer_text(&server->path), route);
    CURLU *url = curl_url_dup(server->url);
    char *text = NULL;
    bool set = url && !path.failed &&
               curl_url_set(url, CURLUPART_PATH, path.data, 0) == CURLUE_OK &&
               curl_url_get(url, CURLUPART_URL, &text, 0) == CURLUE_OK &&
               curl_easy_setopt(curl, CURLOPT_URL, text) == CURLE_OK;
    curl_free(text);
    curl_url_cleanup(url);
    return set;
}

CURL *server_transfer(const struct server *server, const char *route,
                      char failure[static CURL_ERROR_SIZE])
{
    CURL *curl = transfer_create();
    if (!curl || !set_url(curl, server, route)) {
        curl_easy_cleanup(curl);
        return NULL;
    }
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "vitro");
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, failure);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, server->headers);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    /* A proxy only tunnels HTTPS, but it could read the key and the text of plain HTTP. */
    if (!server->encrypted)
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    return curl;
}

double server_timeout(const struct server *server, double usual)
{
    return server->timeout > 0 ? server->timeout : usual;
}

/* The length of the longest secret that `text` starts with. */
static size_t secret_at(const struct server *server, const char *text)
{
    size_t longest = 0;
    for (size_t i = 0; i < SECRET_COUNT; i++) {
        const struct buffer *secret = &server->secrets[i];
        if (secret->size > longest && strncmp(text, secret->data, secret->size) == 0)
            longest = secret->size;
    }
    return longest;
}

void server_quote(const struct server *server, struct span words, char *line, size_t capacity)
{
    SCOPED_BUFFER printable = {0}, safe = {0};
    text_append_printable(&printable, words);
    for (const char *next = buffer_text(&printable); *next && safe.size < capacity;) {
        size_t secret = secret_at(server, next);
        if (secret > 0)
            buffer_append_text(&safe, "[hidden]");
        else
            buffer_append(&safe, *next == '\n' || *next == '\t' ? " " : next, 1);
        next += size_max(secret, 1);
    }
    while (drop_ending(&safe, " "))
        continue;
    struct span fitting = {buffer_text(&safe), size_min(safe.size, capacity - 1)};
    snprintf(line, capacity, "%.*s", (int)text_valid_length(fitting), fitting.data);
}

void server_error(const struct server *server, const char *what, struct span answer,
                  struct error *error)
{
    json_auto_t *root = wire_parse(answer, NULL);
    /* Raw JSON or HTML is no help to read, and its escapes would disguise a secret. */
    bool plain = !memchr(answer.data, '{', answer.size) && !memchr(answer.data, '<', answer.size);
    char words[QUOTE_BYTES];
    server_quote(server, plain && !root ? answer : wire_text(wire_error(root)), words,
                 sizeof words);
    error_set(error, "%s: %s%s%s", server->host, what, *words ? "; it says: " : "", words);
}

static const char *status_message(const struct server *server, long status)
{
    switch (status) {
    case 401:
        return server->secrets[SECRET_KEY].size > 0
                   ? "the server did not accept the key in VITRO_API_KEY"
                   : "the server wants a key: set VITRO_API_KEY";
    case 403:
        return "the server refused access: check the rights of VITRO_API_KEY";
    case 404:
    case 405:
        return "the server has no such route or model: check -m, and that the URL ends in /v1";
    case 429:
        return "the server has had too many requests: try again later";
    case 503:
        return "the server is busy or still loading: try again later";
    default:
        return status / 100 == 3   ? "the server redirects elsewhere: give --api the final URL"
               : status / 100 == 4 ? "the server refused the request"
                                   : "the server failed";
    }
}

void server_status_error(const struct server *server, CURL *curl, struct span answer,
                         struct error *error)
{
    long status = transfer_status(curl);
    curl_off_t seconds = 0;
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
    char wait[48] = "", what[192];
    if (seconds > 0)
        snprintf(wait, sizeof wait, ", retry after %lld s", (long long)seconds);
    snprintf(what, sizeof what, "%s (HTTP %ld%s)", status_message(server, status), status, wait);
    server_error(server, what, answer, error);
}

void server_transfer_error(const struct server *server, CURL *curl, CURLcode code,
                           const char *failure, struct error *error)
{
    long cause = 0;
    curl_easy_getinfo(curl, CURLINFO_OS_ERRNO, &cause);
    if (code == CURLE_COULDNT_CONNECT && cause != 0) {
        error_set(error, "%s: cannot connect (%s): check the URL, and that the server is running",
                  server->host, strerror((int)cause));
        return;
    }
    char words[QUOTE_BYTES];
    server_quote(server, span_of(*failure ? failure : curl_easy_strerror(code)), words,
                 sizeof words);
    error_set(error, "%s: the connection failed: %s", server->host, words);
}

void server_timeout_error(const struct server *server, double seconds, struct error *error)
{
    error_set(error,
              "%s: the server stalled: its answer made no progress for %g s (%s sets the limit)",
              server->host, seconds, SERVER_TIMEOUT_SETTING);
}
