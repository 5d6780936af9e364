/* The connection to a server, and the messages for its failures. Only the host and port of its URL
 * are ever shown, since any other part may hold a secret. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/remote/transfer.h"

#define SERVER_TIMEOUT_SETTING "VITRO_API_TIMEOUT"

enum secret {
    SECRET_KEY,
    SECRET_PASSWORD,
    SECRET_QUERY,
    SECRET_COUNT,
};

struct server {
    CURLU *url;
    struct buffer path; /* with no slash at the end */
    bool encrypted;
    char host[128]; /* with the port, if the URL has one */
    struct buffer secrets[SECRET_COUNT];
    struct curl_slist *headers;
    double timeout; /* in seconds, as the user set it; or 0 */
};

/* Fills a zeroed server and sends nothing. Close it even if this fails. `key` may be null. */
bool server_open(struct server *server, const char *url, const char *key, struct error *error);
void server_close(struct server *server);

/* A transfer for a route such as "/models". It follows no redirect. `failure` must outlive it. */
CURL *server_transfer(const struct server *server, const char *route,
                      char failure[static CURL_ERROR_SIZE]);

/* How long the server may be silent, in seconds: the user's setting, or else `usual`. */
double server_timeout(const struct server *server, double usual);

/* Copies the server's words as one printable line with no secret in it, cut to fit. */
void server_quote(const struct server *server, struct span words, char *line, size_t capacity);

/* Sets the message "HOST: WHAT", followed by the server's own words if `answer` has any. That is
 * the body of an HTTP response or the data of an event. */
void server_error(const struct server *server, const char *what, struct span answer,
                  struct error *error);

/* The same for an HTTP status that is not 2xx, for a failure of libcurl, and for a timeout. */
void server_status_error(const struct server *server, CURL *curl, struct span answer,
                         struct error *error);
void server_transfer_error(const struct server *server, CURL *curl, CURLcode code,
                           const char *failure, struct error *error);
void server_timeout_error(const struct server *server, double seconds, struct error *error);
