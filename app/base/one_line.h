/* Puts untrusted text on one line of output. */
#pragma once

#include "engine/base/buffer.h"

/* Appends `text` with control characters escaped, including newlines and tabs. */
void one_line_append(struct buffer *out, struct span text);

/* The same, but newlines and tabs become spaces. */
void one_line_append_spaced(struct buffer *out, struct span text);
