/* Finds the code blocks of a Markdown text. */
#pragma once

#include "engine/base/buffer.h"

/* Appends the code of block `number`, counted from one. Returns the number of blocks. */
size_t code_block_find(struct span markdown, size_t number, struct buffer *out);
