/* The server's list of its models. */
#pragma once

#include "engine/remote/server.h"

struct served_model {
    struct buffer name; /* as the server knows it: untrusted text */
    size_t context;     /* zero if it does not say */
};

/* Fills a zeroed `model` with the one that is `wanted` or, if that is null, with the only one. A
 * wanted model need not be listed, but the server must be there. */
bool catalog_choose(const struct server *server, const char *wanted, struct served_model *model,
                    struct error *error);
