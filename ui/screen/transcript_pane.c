#include "ui/screen/transcript_pane.h"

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
    pen_write(pen, index == highlights->selected ? STYLE_SELECTED : style,
              span_of(entry_speaker(entry->kind)));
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
    struct styled line = {0};
    styled_copy(&line, &row.rows->styled, rows_start(row.rows, row.index),
                row.rows->ends[row.index]);
    if (is_truncated(transcript, row.entry, highlights))
        styled_paint(&line, 0, line.text.size, STYLE_FAINT);
    if (highlights->pattern.size > 0)
        paint_matches(&line, row, highlights->pattern,
                      index == highlights->found_row ? STYLE_MATCH : STYLE_SELECTED);
    pen_styled(pen, &line, 0, line.text.size);
    styled_free(&line);
}

static void draw_end_mark(struct pen *pen, const struct transcript_entry *entry, bool running)
{
    if (running)
        pen_write(pen, STYLE_LATENCY, span_of(theme_symbols()->caret));
    else if (entry->marks.cut_short)
        pen_write(pen, STYLE_NOTICE, span_of(theme_symbols()->ellipsis));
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
        if (index + 1 == entry->first_row + entry->row_count && !transcript->format.bare)
            draw_end_mark(&pen, entry, row.entry == highlights->running);
    }
}
