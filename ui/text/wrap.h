/* Measures text in terminal cells, and wraps it into rows. */
#pragma once

#include <stdint.h>
#include <wchar.h>

#include "engine/base/common.h"

/* Grapheme clusters. Wrapping, the cursor and drawing all measure with grapheme_at, which never
 * yields a control character. LC_CTYPE must be UTF-8. */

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

/* Breaks text into rows: at newlines, after spaces, around wide characters, and inside a word only
 * when it is wider than a row. Text added at the end can change only the last row. */

/* Offsets are in bytes. */
struct wrapped_row {
    size_t start;
    size_t end;  /* spaces just before it may hang past the width */
    size_t next; /* where the following row starts */
    bool last;   /* after a final newline there is one more row, an empty one */
};

/* The row that begins at `start`. It holds at least one character, however narrow `width` is. */
struct wrapped_row wrap_row(struct span text, size_t start, int width);

static inline struct span wrap_row_text(struct span text, struct wrapped_row row)
{
    return (struct span){text.data + row.start, row.end - row.start};
}

struct wrapped_place {
    size_t row;
    int column;
};

/* The row and column of a cursor at `offset`. The column may equal `width`. */
struct wrapped_place wrap_place_of(struct span text, int width, size_t offset);

/* The offset that is nearest to a place; the end of the text if there is no such row. */
size_t wrap_offset_of(struct span text, int width, struct wrapped_place place);
