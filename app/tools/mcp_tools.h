/* The worker for an MCP server. */
#pragma once

#include "app/tools/worker.h"

/* Its context is a struct mcp_config. */
void mcp_tools_run(struct tool_worker *worker);
