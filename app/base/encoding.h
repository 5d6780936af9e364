/* Converts text in UTF-16 or UTF-32 to UTF-8. */
#pragma once

#include "engine/base/buffer.h"

/* In place; `encoding` is a name that iconv knows. On failure the bytes are unchanged, and
 * `text->failed` is set if memory ran out. */
bool encoding_to_utf8(struct buffer *text, const char *encoding, struct error *error);
