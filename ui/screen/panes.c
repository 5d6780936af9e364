#include "ui/screen/panes.h"

#include <stdint.h>

static bool is_truncated(const struct transcript *transcript, size_t entry,
                         const struct transcript_highlights *highlights)
{
    return entry < highlights->truncated_entries && entry_is_turn(transcript->entries[entry].kind);
}

static void draw_label(struct pen *pen, const struct transcript *transcript, size_t index,
                       const struct transcript_highlights *highlights)
{
    const struct transcript_entry *entry = &transcript->entries[index];
    enum style style = entry->kind == ENTRY_REPLY ? STYLE_MODEL : STYLE_USER;
    bool is_selected = index == highlights->selected && entry->kind == ENTRY_REPLY;
    pen_write(pen, is_selected ? STYLE_SELECTED : style, span_of(entry_speaker(entry->kind)));
    if (is_selected)
        pen_item(pen, STYLE_NOTICE, "selected");
    if (entry->marks.branches > 1)
        pen_item(pen, STYLE_TERM, "%zu/%zu", entry->marks.branch, entry->marks.branches);
    if (entry->marks.cut_short)
        pen_item(pen, STYLE_NOTICE, "cut short");
    if (is_truncated(transcript, index, highlights))
        pen_item(pen, STYLE_NOTICE, "out of the context");
}

/* Paints each match that touches the row. One may begin in the row before. */
static void paint_matches(struct styled *line, struct transcript_row row, struct span pattern,
                          enum style style)
{
    size_t start = rows_start(row.rows, row.index), end = row.rows->ends[row.index];
    for (size_t offset = rows_start(row.rows, row.index - (row.index > 0)); offset < end;
         offset++) {
        size_t match_end = size_min(styled_match(&row.rows->styled, offset, pattern), end);
        if (match_end > start)
            styled_paint(line, size_max(offset, start) - start, match_end - start, style);
    }
}

static void draw_text(struct pen *pen, const struct transcript *transcript, size_t index,
                      const struct transcript_highlights *highlights)
{
    struct transcript_row row = transcript_row_at(transcript, index);
    SCOPED(styled_free) struct styled line = {0};
    styled_copy(&line, &row.rows->styled, rows_start(row.rows, row.index),
                row.rows->ends[row.index]);
    if (is_truncated(transcript, row.entry, highlights))
        styled_paint(&line, 0, line.text.size, STYLE_FAINT);
    if (highlights->pattern.size > 0)
        paint_matches(&line, row, highlights->pattern,
                      index == highlights->found_row ? STYLE_MATCH : STYLE_SELECTED);
    pen_styled(pen, &line, 0, line.text.size);
}

void transcript_pane_draw(const struct transcript *transcript, struct area area,
                          const struct transcript_highlights *highlights)
{
    size_t index = transcript_top_row(transcript);
    for (int line = 0; line < area.height && index < transcript->row_count; line++, index++) {
        struct transcript_row row = transcript_row_at(transcript, index);
        const struct transcript_entry *entry = &transcript->entries[row.entry];
        struct pen pen = pen_at(area, line);
        if (row.is_label)
            draw_label(&pen, transcript, row.entry, highlights);
        else if (row.rows)
            draw_text(&pen, transcript, index, highlights);
        pen_skip(&pen, row.is_label);
        bool marks_end =
            index + 1 == entry->first_row + entry->row_count && !transcript->format.bare;
        if (marks_end && row.entry == highlights->running)
            pen_write(&pen, STYLE_LATENCY, span_of(theme_symbols()->caret));
        else if (marks_end && entry->marks.cut_short)
            pen_write(&pen, STYLE_NOTICE, span_of(theme_symbols()->ellipsis));
    }
}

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
