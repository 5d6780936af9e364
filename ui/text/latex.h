/* Writes a LaTeX formula as Unicode text, with the parentheses that keep its meaning on one line.
 * Only the rows of an aligned environment take several lines. */
#pragma once

#include "engine/base/buffer.h"

enum { LATEX_MAX_BYTES = 4096 };

/* `formula` is printable, and has no delimiters. False, with nothing appended, unless all of it is
 * understood. */
bool latex_to_unicode(struct span formula, struct buffer *out);
