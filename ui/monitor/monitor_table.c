#include "ui/monitor/monitor_table.h"

#include <assert.h>

#include "ui/text/wrap.h"

enum {
    BAR_MAX_GROWTH = 32,
    SPACING_MAX = 2,
};

/* The first column, and those from `first` up to `end`. */
struct band {
    size_t first, end;
    int spacing;
    int widths[TABLE_COLUMNS_MAX];
};

static void measure(const struct monitor_table *table, int *widths)
{
    for (size_t i = 0; i < table->column_count; i++)
        widths[i] = table->columns[i].width;
    for (size_t row = 0; row < table->row_count; row++) {
        struct monitor_cell cells[TABLE_COLUMNS_MAX] = {0};
        table->fill(table->data, row, cells);
        for (size_t i = 0; i < table->column_count; i++)
            if ((int)strlen(cells[i].figure.text) > widths[i])
                widths[i] = int_max(widths[i], grapheme_measure(span_of(cells[i].figure.text)));
    }
}

static void next_band(struct band *band, const struct monitor_table *table, int width)
{
    int spare = width - band->widths[0];
    band->first = band->end;
    do
        spare -= 1 + band->widths[band->end++];
    while (band->end < table->column_count && band->widths[band->end] < spare);
    if (band->end < table->column_count && band->first < table->fold)
        while (band->end > table->fold)
            spare += 1 + band->widths[--band->end];

    int gaps = (int)(band->end - band->first);
    band->spacing = spare >= 2 * gaps ? SPACING_MAX : 1;
    spare -= (band->spacing - 1) * gaps;
    for (size_t i = band->first; i < band->end && spare > 0; i++) {
        enum monitor_column_kind kind = table->columns[i].kind;
        int most = kind == COLUMN_HISTORY ? spare : kind == COLUMN_BAR ? BAR_MAX_GROWTH : 0;
        int grown = int_min(spare, most);
        band->widths[i] += grown;
        spare -= grown;
    }
}

static void draw_cell(struct pen pen, enum monitor_column_kind kind,
                      const struct monitor_cell *cell)
{
    struct span text = span_of(cell->figure.text);
    if (kind == COLUMN_NUMBER)
        pen_skip(&pen, pen_room(&pen) - grapheme_measure(text));
    pen_write(&pen, cell->style, text);
    if (cell->fraction > 0)
        pen_bar(&pen, cell->style, cell->fraction, pen_room(&pen));
    if (cell->history)
        chart_draw_history(&pen, cell->history);
}

static void draw_row(struct pen pen, const struct monitor_table *table, const struct band *band,
                     const struct monitor_cell *cells)
{
    for (size_t i = 0; i < band->end && pen_room(&pen) > 0; i = i == 0 ? band->first : i + 1) {
        struct pen cell = {pen.row, pen.column, int_min(pen.column + band->widths[i], pen.end)};
        draw_cell(cell, table->columns[i].kind, &cells[i]);
        pen_skip(&pen, band->widths[i] + band->spacing);
    }
}

static bool is_blank(const struct band *band, const struct monitor_cell *cells)
{
    for (size_t i = band->first; i < band->end; i++)
        if (*cells[i].figure.text || cells[i].history)
            return false;
    return true;
}

static void draw_band(struct page *page, const struct monitor_table *table, const struct band *band)
{
    struct monitor_cell headings[TABLE_COLUMNS_MAX] = {0};
    for (size_t i = 0; i < table->column_count; i++) {
        headings[i].figure = figure_of("%s", table->columns[i].heading);
        headings[i].style = &table->columns[i] == table->marked ? STYLE_SELECTED : STYLE_FAINT;
    }
    draw_row(page_line(page), table, band, headings);
    for (size_t row = 0; row < table->row_count; row++) {
        struct monitor_cell cells[TABLE_COLUMNS_MAX] = {0};
        table->fill(table->data, row, cells);
        if (is_blank(band, cells))
            continue;
        /* The headings stay visible, in place of the top row. */
        struct pen pen = page_line(page);
        draw_row(pen, table, band, pen.row == page->area.top ? headings : cells);
    }
}

void monitor_table_draw(struct page *page, const struct monitor_table *table)
{
    assert(table->column_count >= 2 && table->column_count <= TABLE_COLUMNS_MAX);
    struct band band = {.end = 1};
    measure(table, band.widths);
    do {
        if (band.end > 1)
            page_gap(page);
        next_band(&band, table, page->area.width);
        draw_band(page, table, &band);
    } while (band.end < table->column_count && !table->one_band);
}
