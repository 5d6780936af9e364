/* Finds the markup inside one line: code spans, emphasis, links, formulas and the borders of table
 * cells. Whatever could as well be part of a name, a pattern or a formula stays text. */
#pragma once

#include "engine/base/common.h"

/* Replaces each byte of text in a mask. It is punctuation, so that emphasis needs no spaces around
 * it. */
#define MASK_TEXT ','

/* Writes the markup of `line` at the same offsets in `mask`; see markdown_mask.h. `columns` is
 * zero outside a table. */
void markdown_mask_inline(struct span line, size_t columns, char *mask);
