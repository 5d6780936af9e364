/* The start of a text, for where there is room for one line. */
#pragma once

#include "engine/base/buffer.h"

/* Appends the start of `text` as one line of at most `characters`. */
void append_excerpt(struct buffer *out, const char *text, size_t characters);
