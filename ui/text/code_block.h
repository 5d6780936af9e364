/* Finds the code blocks of a reply, in the order in which the screen numbers them. The code has the
 * reply's own bytes, control characters and carriage returns included, less the margin of a list
 * item or a quote. */
#pragma once

#include "engine/base/buffer.h"

struct code_block {
    struct span code; /* each line ends in a newline */
    bool is_fenced;   /* otherwise it is an indented paragraph */
    bool is_closed;   /* it has code, and its closing fence or other text follows */
};

/* `block` is valid during the call. */
typedef void code_block_visitor(void *context, const struct code_block *block);

/* Calls `visit` for each block. False when memory runs out. */
bool code_block_visit(struct span markdown, code_block_visitor *visit, void *context);

/* Appends the code of block `number`, counted from one. Returns the number of blocks. */
size_t code_block_find(struct span markdown, size_t number, struct buffer *out);
