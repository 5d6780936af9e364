/* Keeps a config's keys and passwords out of messages, even when a server repeats them. The
 * secrets are a JSON array of strings. */
#pragma once

#include <jansson.h>

#include "engine/base/buffer.h"

/* Adds each word of a header's value or of a part of a URL, since a server may repeat one alone.
 * False when memory runs out. */
bool mcp_secrets_add_words(json_t *secrets, const char *text);

/* Adds a variable's value, unless it is a path or too short for a key. */
bool mcp_secrets_add_variable(json_t *secrets, const char *value);

/* Appends `text` as one printable line, with "[hidden]" in place of each secret. */
void mcp_secrets_quote(const json_t *secrets, struct span text, struct buffer *line);
