/* Finds the code blocks of a Markdown text. */
#pragma once

#include "engine/base/buffer.h"

/* Appends the code of block `number`, counted from one. Returns the number of blocks. */
size_t code_block_find(struct span markdown, size_t number, struct buffer *out);

/* The same for a file: control characters stay as they are, except for carriage returns. */
size_t code_block_find_exact(struct span markdown, size_t number, struct buffer *out);
