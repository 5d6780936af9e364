/* Reads what an MCP server sends, within limits on its size. */
#pragma once

#include "engine/base/json_file.h"

enum {
    MCP_MESSAGE_BYTES_MAX = 8 << 20,
    MCP_MESSAGE_VALUES_MAX = 200000, /* each may take 300 bytes once it is parsed */
};

#define MCP_TOO_LARGE "the server sent a message over the limit of 8 MB or 200,000 values"

bool mcp_message_fits(struct span text);

/* Null unless the text is a JSON object or array. Its strings are valid UTF-8 without NULs. */
json_t *mcp_message_parse(struct span text);

/* Sets the error to `what`, followed by the server's error text in `message` if it has one. */
void mcp_message_error(const json_t *message, const json_t *secrets, const char *what,
                       struct error *error);

/* Whether `list` is an array that holds this string. */
bool mcp_list_holds(const json_t *list, const char *text);
