/* Gives each tool the name by which a model calls it: at most 64 letters, digits, "_" and "-".
 *
 * Permission is given by name, so no server can win a name from another. A tool keeps its own only
 * if no other server has it, no built-in tool has it, and it holds no "__". Otherwise it becomes
 * SERVER__TOOL, a name that only that server can have. */
#pragma once

#include <jansson.h>

#include "engine/base/buffer.h"

enum { TOOL_NAME_MAX = 64 };

struct tool_catalog_source {
    const char *server;  /* null for the built-in tools, which come first */
    const json_t *tools; /* as a worker offers them; null if it has failed */
};

struct tool_catalog_entry {
    char name[TOOL_NAME_MAX + 1];
    size_t source;
    const json_t *tool;
};

struct tool_catalog {
    struct tool_catalog_entry *entries;
    size_t count;
    json_t *json; /* OpenAI's "tools" array */
};

/* Fills a zeroed catalog, which must be freed even if memory runs out and this is false. */
bool tool_catalog_build(struct tool_catalog *catalog, const struct tool_catalog_source *sources,
                        size_t count);
void tool_catalog_free(struct tool_catalog *catalog);

const struct tool_catalog_entry *tool_catalog_find(const struct tool_catalog *catalog,
                                                   const char *name);
