/* What --code takes from a reply: those of its code blocks that have fences. An indented paragraph
 * is more often a part of a reply that is all code. */
#pragma once

#include "engine/base/buffer.h"

struct fenced_code {
    size_t blocks;  /* in the whole text */
    bool is_closed; /* of the last block that was taken; see code_block.h */
};

/* Appends the first block, or `all` with an empty line between them. A text that has no fence is
 * taken whole, less the backticks of a lone span. */
struct fenced_code fenced_code_extract(const char *text, bool all, struct buffer *out);
