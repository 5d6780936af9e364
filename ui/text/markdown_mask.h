/* Decides which characters of a reply are markup. CommonMark would also consume the stars of 2*3*4
 * and the backslashes of a path, so md4c parses a mask instead: a copy of the text in which only
 * blank space and unambiguous markup remain. What is shown is read from the text, at the offsets
 * that md4c reports in the mask. */
#pragma once

#include "engine/base/buffer.h"
#include "ui/text/markdown_inline.h"

/* Replaces any bullet. It and the digits occur in a mask only in the markers of list items. */
#define MASK_BULLET '+'

/* Both have the same size. `text` is the source, with spaces added to tables and code. */
struct masked_text {
    struct buffer text, mask;
};

/* Fills a zeroed `out`, whose buffers the caller frees. `text` is printable; `open_ended` says that
 * more of it may follow. False when memory runs out. */
bool markdown_mask(struct span text, bool open_ended, struct masked_text *out);
