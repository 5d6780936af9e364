/* The tools of a session: where they come from, and which of them may run unasked. A zeroed toolset
 * has none. */
#pragma once

#include "app/options/options.h"
#include "app/tools/toolbox.h"

enum tool_use {
    TOOLS_UNUSED,
    TOOLS_UNATTENDED, /* nobody can be asked, so only --allow-tool lets one run */
    TOOLS_ATTENDED,
};

struct toolset {
    struct toolbox *toolbox; /* null if there are no tools */
    const struct tool_options *options;
    bool was_asked_for;     /* by an option, and not merely found in the config folder */
    bool names_servers;     /* --mcp-config is among those options */
    struct buffer offer;    /* a request's "tools"; empty until they are known, or if none */
    json_t *allowed;        /* an object whose keys name the tools that run unasked */
    struct buffer warnings; /* not yet shown, a line each */
};

/* Fills a zeroed toolset, which must not move, and must be closed even if this fails. It starts the
 * servers, and does not wait for them. */
bool toolset_open(struct toolset *tools, const struct options *options, enum tool_use use,
                  struct error *error);
void toolset_close(struct toolset *tools);

/* For a run without a screen: waits for the servers that options name, and fails if one does. */
bool toolset_require_servers(struct toolset *tools, struct error *error);

/* Lets the loop drive the servers. */
void toolset_join_loop(struct toolset *tools, struct event_loop *loop);

/* Passes on each warning that is new: to `show`, or if that is null to standard error. */
void toolset_report(struct toolset *tools, void (*show)(void *context, const char *line),
                    void *context);

static inline bool toolset_is_starting(const struct toolset *tools)
{
    return tools->toolbox && !toolbox_is_settled(tools->toolbox);
}

/* False for a name that no tool has, since a call of it runs nothing. */
bool toolset_needs_consent(const struct toolset *tools, const char *name);

/* For the rest of this run. */
void toolset_allow(struct toolset *tools, const char *name);

/* Appends a line for each server and each tool. */
void toolset_describe(const struct toolset *tools, struct buffer *out);
