/* A file's own text in a row of a table. */
#pragma once

#include "engine/base/buffer.h"

/* Appends `text` harmless for a terminal, with escapes for newlines and tabs. */
void one_line_append(struct buffer *out, struct span text);
