/* The server's socket. It is bound before the model loads, so that a mistake shows at once, and it
 * listens only afterwards, so that a proxy tries another server meanwhile. */
#pragma once

#include "engine/base/error.h"

struct listener {
    int descriptor;
    bool is_loopback;
    char address[128]; /* as in a URL: "127.0.0.1:8080", "[::1]:8080" */
};

/* Port 0 takes a free one. Of a name's addresses, IPv4's is preferred. */
bool listener_bind(struct listener *listener, const char *host, size_t port, struct error *error);
bool listener_listen(const struct listener *listener, struct error *error);
