/* Puts untrusted text on one line of output. */
#pragma once

#include "engine/base/buffer.h"

/* Appends `text` with control characters escaped, including newlines and tabs. */
void one_line_append(struct buffer *out, struct span text);
