/* Finds the code blocks of a Markdown text. */
#pragma once

#include "engine/base/buffer.h"

/* Appends the code of block `number`, counted from one, to `out`. Returns how many blocks the text
 * has. */
size_t code_block_find(struct span markdown, size_t number, struct buffer *out);
