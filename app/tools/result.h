/* Fits a tool's result into the bytes that its caller can spare. */
#pragma once

#include "engine/base/buffer.h"

/* Makes the text valid UTF-8 without NULs and, if it is then over the limit, cuts it. */
void tool_result_fit(struct buffer *text, size_t limit);

/* Ends valid text with `note` on a line of its own, and cuts it between characters so that both
 * are within the limit. A limit too small for the note gets a shorter one. */
void tool_result_cut(struct buffer *text, size_t limit, const char *note);

/* The same for a list that is over the limit: it keeps whole lines, if one fits. */
void tool_result_cut_lines(struct buffer *text, size_t limit, const char *note);
