/* The tools that a model may call: those of MCP servers, and the built-in file tools.
 *
 * Main thread only. Each server and the file tools have a thread of their own, which does all the
 * waiting, reading and parsing, so only toolbox_wait and toolbox_close can block. */
#pragma once

#include <jansson.h>

#include "app/base/event_loop.h"
#include "app/base/paths.h"

struct toolbox;
struct toolbox_call;

struct toolbox_options {
    const char *const *config_paths; /* of MCP servers; only these files are read */
    size_t config_count;
    const char *files_root; /* the folder for the file tools; null to do without them */

    /* Called from the event loop when a server's status has changed. May be null. */
    void (*on_status)(void *context, size_t server);
    void *context;
};

enum toolbox_status {
    TOOLBOX_STARTING,
    TOOLBOX_READY,
    TOOLBOX_FAILED, /* for good */
};

struct toolbox_server {
    const char *name;
    enum toolbox_status status;
    const char *failure; /* one printable line with no secret in it; empty unless it failed */
    const char *warning; /* likewise, for one that is ready, as on a misspelt "includeTools" */
};

struct toolbox_tool {
    const char *name;        /* as the model calls it, and as permission is given */
    const char *server;      /* null for a built-in tool */
    const char *description; /* the server's own words, which may hold control characters */
};

struct toolbox_result {
    const char *text; /* for the model: valid UTF-8 without NULs, within the call's limit */
    bool is_error;
    bool was_cancelled; /* which is also an error */
};

struct toolbox_request {
    const char *name;
    const char *arguments; /* a JSON object; blank means none */
    size_t limit;          /* on the result's bytes, counting the note that says it was cut */

    /* Called exactly once, and never from toolbox_call. The result and the call last until it
     * returns. It may start calls and cancel others, but not wait for or close the toolbox. */
    void (*on_result)(void *context, const struct toolbox_result *result);
    void *context;
};

/* Finds mcp.json in vitro's config folder. False if there is none. */
bool toolbox_default_config(struct path *path);

/* Starts the servers and returns at once. Fails if a file or the folder cannot be read; a server
 * whose entry is wrong only has the status TOOLBOX_FAILED. */
struct toolbox *toolbox_open(const struct toolbox_options *options, struct error *error);

/* Cancels the calls and stops the servers, side by side. One that ignores both the end of its
 * input and SIGTERM takes two seconds. Accepts null. Without this, they are killed at exit. */
void toolbox_close(struct toolbox *toolbox);

/* For event_loop_add; it reports statuses and results. Remove it before closing. */
struct event_source *toolbox_source(struct toolbox *toolbox);

/* Whether every server has become ready or has failed. */
bool toolbox_is_settled(const struct toolbox *toolbox);

/* Runs an event loop until it is settled. False if a deferred or forwarded Ctrl-C came first. */
bool toolbox_wait(struct toolbox *toolbox);

/* In the order of the config files. Their texts, like those of tools, last until the close. */
size_t toolbox_server_count(const struct toolbox *toolbox);
struct toolbox_server toolbox_server(const struct toolbox *toolbox, size_t index);

/* There are no tools until it is settled, since a name depends on the other servers' names. From
 * then on they never change, even if a server dies. The built-in ones come first, and then each
 * server's by name. */
size_t toolbox_tool_count(const struct toolbox *toolbox);
struct toolbox_tool toolbox_tool(const struct toolbox *toolbox, size_t index);

/* The same tools as OpenAI's "tools" array, which stays the toolbox's and must not be changed. */
json_t *toolbox_json(const struct toolbox *toolbox);

/* Copies the request. A call made early waits until the toolbox is settled. Null, with no result
 * to come, only when memory runs out: every other failure is a result. */
struct toolbox_call *toolbox_call(struct toolbox *toolbox, const struct toolbox_request *request);

/* Ends a call that has had no result yet: its on_result runs before this returns. */
void toolbox_cancel(struct toolbox *toolbox, struct toolbox_call *call);
