/* The start of a connection: finding which version of MCP the server speaks, and listing its tools.
 * Up to 2025-11-25 a client begins with `initialize`; from 2026-07-28 requests are stateless. */
#pragma once

#include "app/mcp/rpc.h"

/* Opens `rpc` and blocks until done. Returns a new array, sorted by name, of the tools that the
 * config allows: objects with exactly "name", "description" and "parameters". Sets `warning` if a
 * tool is left out, or let in, against the user's likely wish. */
json_t *mcp_handshake(struct mcp_rpc *rpc, struct error *warning, struct error *error);

/* Begins a new session, when a server that needs `initialize` has lost ours. */
bool mcp_handshake_again(struct mcp_rpc *rpc, double deadline, struct error *error);
