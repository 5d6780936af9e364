/* Who may use the server. A key keeps out other machines. The checks of Host and Origin keep out
 * web pages in a browser on this machine. */
#pragma once

#include "app/options/options.h"

#define SERVE_KEY_VARIABLE "VITRO_SERVE_KEY"

struct access {
    const struct serve_options *options;
    struct buffer digests; /* of the keys, which are not kept themselves */
};

/* Reads the keys, and checks the options. The result is to be freed even if this fails. */
bool access_init(struct access *access, const struct serve_options *options, struct error *error);
void access_free(struct access *access);

static inline bool access_has_key(const struct access *access)
{
    return access->digests.size > 0;
}

/* Each takes the values of headers, which are null if they are absent. */
bool access_allows_host(const struct access *access, const char *host);
bool access_allows_origin(const struct access *access, const char *origin);
bool access_allows_key(const struct access *access, const char *authorization, const char *api_key);
