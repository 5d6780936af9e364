/* Turns the result of tools/call into text for a model. */
#pragma once

#include <jansson.h>

#include "engine/base/buffer.h"

/* Appends the text items, a short description of any other item, and, if there is no text, the
 * structured content. */
void mcp_content_append(struct buffer *out, const json_t *result);
