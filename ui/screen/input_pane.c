#include "ui/screen/input_pane.h"

#include <stdint.h>

#include "ui/text/grapheme.h"

void input_pane_measure(struct input_pane *pane, struct input_line input_line, int width)
{
    pane->prompt_width = int_min(grapheme_measure(span_of(input_line.prompt)), width * 2 / 3);
    /* One cell stays free for a cursor after a full row. */
    pane->text_width = int_max(width - pane->prompt_width - 1, 1);
    pane->rows = wrap_place_of(input_line.text, pane->text_width, input_line.text.size).row + 1;
    pane->cursor = wrap_place_of(input_line.text, pane->text_width, input_line.cursor);
    pane->first_offset = SIZE_MAX;
}

static void follow_cursor(struct input_pane *pane, struct span text, size_t height)
{
    size_t first = size_min(size_min(pane->first_row, pane->cursor.row), pane->rows - height);
    pane->first_row = pane->cursor.row < first + height ? first : pane->cursor.row + 1 - height;
    pane->first_offset = 0;
    for (size_t row = 0; row < pane->first_row; row++)
        pane->first_offset = wrap_row(text, pane->first_offset, pane->text_width).next;
}

struct pen input_pane_draw(struct input_pane *pane, struct input_line input_line, struct area area)
{
    if (pane->first_offset == SIZE_MAX)
        follow_cursor(pane, input_line.text, size_min((size_t)area.height, pane->rows));

    struct pen prompt = pen_at(area, 0);
    prompt.end = prompt.column + pane->prompt_width;
    pen_write(&prompt, STYLE_USER, span_of(input_line.prompt));
    area.left += pane->prompt_width;
    area.width -= pane->prompt_width;

    struct wrapped_row row = {.next = pane->first_offset};
    for (int line = 0; line < area.height && !row.last; line++) {
        row = wrap_row(input_line.text, row.next, pane->text_width);
        struct pen pen = pen_at(area, line);
        pen_write(&pen, STYLE_TEXT, wrap_row_text(input_line.text, row));
    }
    struct pen cursor = pen_at(area, (int)(pane->cursor.row - pane->first_row));
    pen_skip(&cursor, pane->cursor.column);
    return cursor;
}
