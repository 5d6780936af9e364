/* Breaks text into rows: at newlines, after spaces, around wide characters, and inside a word only
 * when it is wider than a row. Text added at the end can change the last row alone. */
#pragma once

#include "engine/base/common.h"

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

/* Where a cursor at `offset` stands. The column may equal `width`. */
struct wrapped_place wrap_place_of(struct span text, int width, size_t offset);

/* The offset that is nearest to a place; the end of the text if there is no such row. */
size_t wrap_offset_of(struct span text, int width, struct wrapped_place place);
