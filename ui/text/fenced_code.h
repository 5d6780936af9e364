/* The fenced code of a reply, byte for byte, as a file needs it. code_block.h gives code as the
 * screen shows it, which drops carriage returns and takes any indented paragraph for a block. */
#pragma once

#include "engine/base/buffer.h"

struct fenced_code {
    size_t blocks;  /* in the whole text */
    bool is_closed; /* the last block that was taken has its closing fence */
};

/* Appends the first block, or `all` with an empty line between them, without the margin of a list
 * item or a quote. A text that has no fence is taken whole, less the backticks of a lone span. */
struct fenced_code fenced_code_extract(const char *text, bool all, struct buffer *out);
