/* Text as the characters that a reader sees. Wrapping, the cursor and drawing all measure with
 * this one routine, and nothing that it yields can act on a terminal. LC_CTYPE must be UTF-8. */
#pragma once

#include <stdint.h>
#include <wchar.h>

#include "engine/base/common.h"

enum {
    GRAPHEME_MAX_GLYPHS = 8,
    TAB_WIDTH = 4,
    ZERO_WIDTH_NON_JOINER = 0x200C,
    ZERO_WIDTH_JOINER = 0x200D,
};

struct grapheme {
    size_t size; /* in bytes; at least one */
    int width;   /* in cells; zero if there is nothing to draw, as for a newline */
    int glyph_count;
    wchar_t glyphs[GRAPHEME_MAX_GLYPHS];
};

/* Returns the size of the character at `offset`. A byte that is not UTF-8 is U+FFFD. */
size_t grapheme_decode(struct span text, size_t offset, int32_t *character);

/* The cluster that starts at `offset`, which is inside `text`. */
struct grapheme grapheme_at(struct span text, size_t offset);

/* The cells that one line of text takes. */
int grapheme_measure(struct span text);
