/* Rewrites what servers send as JSON and a strict parser refuses. -Infinity becomes a very low
 * number, other numbers that are not finite become null, and an escaped NUL or half of a surrogate
 * pair becomes U+FFFD. */
#pragma once

#include "engine/base/buffer.h"

/* Appends the repaired `json` to `out`. A server that cuts text by UTF-16 units may split a pair
 * between two chunks of a reply; `high_surrogate` carries its first half from one call to the
 * next, and is otherwise zero. It is null for JSON that is not such a chunk. */
void json_repair(struct buffer *out, const char *json, unsigned *high_surrogate);
