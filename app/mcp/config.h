/* The MCP servers that config files name, in the format that other clients use. */
#pragma once

#include <jansson.h>

#include "engine/base/buffer.h"

enum { MCP_SERVERS_MAX = 64 };

/* One server, with its variables expanded. It has a command or a URL, unless it has a fault. */
struct mcp_config {
    struct buffer name; /* one printable line */
    struct error fault; /* why it cannot be used; empty if it can */

    json_t *command;     /* an array: the program and its arguments */
    json_t *environment; /* an object: all that the program gets */
    json_t *folder;      /* a string, or null for the current one */

    json_t *url;     /* a string */
    json_t *headers; /* an object */

    json_t *included, *excluded; /* arrays of tool names, or null */
    json_t *secrets;             /* see secrets.h */
    double start_seconds, call_seconds;
};

struct mcp_configs {
    struct mcp_config *servers;
    size_t count;
};

/* Fills a zeroed list, which must be freed even if this fails. Servers keep the files' order, and
 * a later file's entry replaces an earlier one of the same name. Only a file that cannot be read
 * is a failure; a wrong entry becomes its server's fault. */
bool mcp_configs_read(struct mcp_configs *configs, const char *const *paths, size_t path_count,
                      struct error *error);
void mcp_configs_free(struct mcp_configs *configs);

/* Whether "includeTools" and "excludeTools" let the server offer this tool. */
bool mcp_config_allows(const struct mcp_config *config, const char *tool);
