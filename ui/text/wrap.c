#include "ui/text/wrap.h"

#include "ui/text/grapheme.h"

struct wrapped_row wrap_row(struct span text, size_t start, int width)
{
    size_t word_start = start;
    bool may_break = false;
    bool in_indent = true;
    int used = 0;
    for (size_t offset = start; offset < text.size;) {
        char first = text.data[offset];
        if (first == '\n')
            return (struct wrapped_row){start, offset, offset + 1, false};

        struct grapheme grapheme = grapheme_at(text, offset);
        bool blank = first == ' ' || first == '\t';
        bool wide = grapheme.width > 1;
        if (!blank && !in_indent && (may_break || wide))
            word_start = offset;
        if (!blank && offset > start && used + grapheme.width > width) {
            size_t end = word_start > start ? word_start : offset;
            return (struct wrapped_row){start, end, end, false};
        }
        may_break = blank || wide;
        in_indent = in_indent && blank;
        used += grapheme.width;
        offset += grapheme.size;
    }
    return (struct wrapped_row){start, text.size, text.size, true};
}

struct wrapped_place wrap_place_of(struct span text, int width, size_t offset)
{
    size_t index = 0;
    struct wrapped_row row = wrap_row(text, 0, width);
    for (; !row.last && row.next <= offset; index++)
        row = wrap_row(text, row.next, width);
    int column = grapheme_measure((struct span){text.data + row.start, offset - row.start});
    return (struct wrapped_place){index, column < width ? column : width};
}

size_t wrap_offset_of(struct span text, int width, struct wrapped_place place)
{
    struct wrapped_row row = wrap_row(text, 0, width);
    for (size_t index = 0; index < place.row; index++) {
        if (row.last)
            return text.size;
        row = wrap_row(text, row.next, width);
    }
    size_t offset = row.start;
    for (int column = 0; offset < row.end;) {
        struct grapheme grapheme = grapheme_at(text, offset);
        column += grapheme.width;
        bool leaves_row = !row.last && offset + grapheme.size == row.next;
        if (column > place.column || leaves_row)
            break;
        offset += grapheme.size;
    }
    return offset;
}
