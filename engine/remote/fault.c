#include "engine/remote/fault.h"

#include <stdio.h>

#include "engine/remote/wire.h"

enum {
    QUOTE_BYTES = 400
};

void fault_describe(const struct server *server, const char *what, struct span answer,
                    struct error *error)
{
    json_t *root = wire_parse(answer);
    /* Raw JSON or HTML is no help to read, and its escapes would disguise a secret. */
    bool plain = !memchr(answer.data, '{', answer.size) && !memchr(answer.data, '<', answer.size);
    char words[QUOTE_BYTES];
    server_quote(server, plain && !root ? answer : wire_text(wire_complaint(root)), words,
                 sizeof words);
    json_decref(root);
    error_set(error, "%s: %s%s%s", server->host, what, *words ? "; it says: " : "", words);
}

static const char *meaning_of(const struct server *server, long status)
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

void fault_of_status(const struct server *server, CURL *curl, struct span answer,
                     struct error *error)
{
    long status = transfer_status(curl);
    curl_off_t seconds = 0;
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
    char wait[48] = "", what[192];
    if (seconds > 0)
        snprintf(wait, sizeof wait, ", retry after %lld s", (long long)seconds);
    snprintf(what, sizeof what, "%s (HTTP %ld%s)", meaning_of(server, status), status, wait);
    fault_describe(server, what, answer, error);
}

void fault_of_transfer(const struct server *server, CURL *curl, CURLcode code, const char *failure,
                       struct error *error)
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

void fault_of_silence(const struct server *server, double seconds, struct error *error)
{
    error_set(error,
              "%s: the server stalled: its answer made no progress for %g s (%s sets the limit)",
              server->host, seconds, SERVER_TIMEOUT_SETTING);
}
