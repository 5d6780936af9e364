/* Turns the result of tools/call into text for a model. */
#pragma once

#include <jansson.h>

#include "engine/base/buffer.h"

/* Appends its texts, a few words for anything else, and its structured content if it has no text.
 */
void mcp_content_append(struct buffer *out, const json_t *result);
