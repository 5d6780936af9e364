/* An MCP client for one server, with any number of tool calls in flight. It belongs to one thread,
 * from thread_start, which it blocks while it waits. */
#pragma once

#include "app/mcp/rpc.h"

struct mcp_client;
struct mcp_call;

/* The config must outlive the client. Null when memory runs out. */
struct mcp_client *mcp_client_create(const struct mcp_config *config, struct mcp_wakeup wakeup);

/* Stops the server. Every call must have been ended. */
void mcp_client_destroy(struct mcp_client *client);

/* Starts the server, and returns its tools as mcp_handshake does. */
json_t *mcp_client_connect(struct mcp_client *client, struct error *warning, struct error *error);

/* Sleeps until the server, a deadline or the wakeup needs attention, and moves the calls on.
 * False once the server is gone. */
bool mcp_client_step(struct mcp_client *client, struct error *error);

/* `tool` is one of those listed, and `arguments` an object; both must outlive the call. Null when
 * memory runs out. */
struct mcp_call *mcp_call_start(struct mcp_client *client, const json_t *tool, json_t *arguments);

/* False while the call runs. Then appends its result, or what went wrong, to an empty buffer. */
bool mcp_call_result(const struct mcp_call *call, struct buffer *text, bool *is_error);

/* Frees the call, and cancels it if it still runs. */
void mcp_call_end(struct mcp_client *client, struct mcp_call *call);
