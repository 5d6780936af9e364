/* Text in which each byte has attributes, and rows of such text. Zeroed ones are empty. As with a
 * buffer, a run of additions needs one check for memory, at its end. */
#pragma once

#include "engine/base/buffer.h"
#include "ui/text/theme.h"

struct styled {
    struct buffer text;
    struct buffer attributes; /* a byte each: an `enum style`, with any of the EMPHASIS_ bits */
};

void styled_append(struct styled *styled, struct span text, unsigned attributes);
void styled_repeat(struct styled *styled, const char *symbol, int count, unsigned attributes);

/* Appends the bytes of `source` from `start` up to `end`. */
void styled_copy(struct styled *styled, const struct styled *source, size_t start, size_t end);

void styled_paint(struct styled *styled, size_t start, size_t end, unsigned attributes);
void styled_truncate(struct styled *styled, size_t size);
void styled_free(struct styled *styled);

static inline bool styled_failed(const struct styled *styled)
{
    return styled->text.failed || styled->attributes.failed;
}

static inline unsigned styled_attributes(const struct styled *styled, size_t offset)
{
    return offset < styled->attributes.size ? (unsigned char)styled->attributes.data[offset]
                                            : STYLE_TEXT;
}

/* Whether a byte is blank or belongs to a frame, and so depends on the layout. */
bool styled_is_filler(const struct styled *styled, size_t offset);

/* The end of the match of `pattern` at `offset`, or zero if there is none. Case does not matter,
 * and a space matches any filler, so that a phrase is found across rows. */
size_t styled_match(const struct styled *styled, size_t offset, struct span pattern);

/* The rows follow each other in `styled`. One that ends a line includes the newline. */
struct rows {
    struct styled styled;
    size_t *ends;
    size_t count, capacity;
};

/* Makes a row of what was appended to `styled` since the last one. */
void rows_end_row(struct rows *rows);

/* Wraps what was appended since the last row. */
void rows_wrap(struct rows *rows, int width);

void rows_truncate(struct rows *rows, size_t count);
void rows_free(struct rows *rows);

/* `row` may equal the count. */
static inline size_t rows_start(const struct rows *rows, size_t row)
{
    return row > 0 ? rows->ends[row - 1] : 0;
}
