/* Finds the formulas of a reply that are shown as Unicode, and tells them from prices, shell
 * variables and patterns. None is found while the theme is ASCII. */
#pragma once

#include "engine/base/buffer.h"

/* In a mask, these replace the first byte of a formula and its other bytes, with its delimiters. */
#define MASK_FORMULA_START '%'
#define MASK_FORMULA '?'

/* Masks the formula that opens at `start` and closes within `text`, and returns its end. Returns
 * `start` if there is none, or it cannot be converted. `mask` has the offsets of `text`. */
size_t formula_mask(struct span text, size_t start, char *mask);

/* Appends the Unicode of a formula that was masked. */
bool formula_append(struct span formula, struct buffer *out);
