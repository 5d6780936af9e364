#include "ui/text/markdown_table.h"

#include "ui/text/wrap.h"

enum {
    GAP_WIDTH = 2,
    MIN_COLUMN_WIDTH = 5,
};

/* The text of the table up to the end of a cell, so that offsets in it are the table's own. */
static struct span text_through(const struct markdown_table *table, size_t cell)
{
    return (struct span){buffer_text(&table->cells.styled.text), table->cells.ends[cell]};
}

static int measure(const struct markdown_table *table, size_t start, size_t end)
{
    return grapheme_measure(
        (struct span){buffer_text(&table->cells.styled.text) + start, end - start});
}

/* Narrows the widest column until all fit. False if that would leave too little. */
static bool fit_columns(const struct markdown_table *table, int width, int *widths)
{
    int total = GAP_WIDTH * ((int)table->columns - 1);
    for (size_t cell = 0; cell < table->cells.count; cell++) {
        int *column = &widths[cell % table->columns];
        int wanted = measure(table, rows_start(&table->cells, cell), table->cells.ends[cell]);
        for (; *column < wanted && *column < width; ++*column)
            total++;
    }
    for (; total > width; total--) {
        int *widest = widths;
        for (size_t column = 1; column < table->columns; column++)
            if (widths[column] > *widest)
                widest = &widths[column];
        if (--*widest < MIN_COLUMN_WIDTH)
            return false;
    }
    return true;
}

/* Appends the next line of a cell, and moves `offset` past it. */
static void add_cell_line(const struct markdown_table *table, size_t cell, int width,
                          size_t *offset, struct styled *out)
{
    struct span text = text_through(table, cell);
    struct wrapped_row row = wrap_row(text, *offset, width);
    while (row.end > row.start && strchr(" \t", text.data[row.end - 1]))
        row.end--;
    int spare = width - measure(table, row.start, row.end);
    MD_ALIGN alignment = table->alignments[cell % table->columns];
    int before = alignment == MD_ALIGN_RIGHT ? spare : alignment == MD_ALIGN_CENTER ? spare / 2 : 0;
    styled_repeat(out, " ", before, STYLE_TEXT);
    styled_copy(out, &table->cells.styled, row.start, row.end);
    styled_repeat(out, " ", spare - before + GAP_WIDTH, STYLE_TEXT);
    *offset = row.next;
}

static void add_row(const struct markdown_table *table, size_t first, const int *widths,
                    struct styled *out)
{
    size_t offsets[TABLE_MAX_COLUMNS];
    for (size_t column = 0; column < table->columns; column++)
        offsets[column] = rows_start(&table->cells, first + column);
    for (bool more = true; more;) {
        more = false;
        for (size_t column = 0; column < table->columns; column++) {
            add_cell_line(table, first + column, widths[column], &offsets[column], out);
            more |= offsets[column] < table->cells.ends[first + column];
        }
        styled_append(out, span_of("\n"), STYLE_TEXT);
    }
}

static void add_rule(size_t columns, const int *widths, struct styled *out)
{
    for (size_t column = 0; column < columns; column++) {
        styled_repeat(out, theme_symbols()->across, widths[column], STYLE_FRAME);
        styled_repeat(out, " ", GAP_WIDTH, STYLE_TEXT);
    }
    styled_append(out, span_of("\n"), STYLE_TEXT);
}

static void stack_cells(const struct markdown_table *table, struct styled *out)
{
    const struct rows *cells = &table->cells;
    for (size_t cell = 0; cell < cells->count; cell++) {
        if (cell > 0 && cell % table->columns == 0)
            styled_append(out, span_of("\n"), STYLE_TEXT);
        styled_copy(out, &cells->styled, rows_start(cells, cell), cells->ends[cell]);
        styled_append(out, span_of("\n"), STYLE_TEXT);
    }
}

void markdown_table_lay_out(const struct markdown_table *table, int width, struct styled *out)
{
    int widths[TABLE_MAX_COLUMNS] = {0};
    if (table->columns > TABLE_MAX_COLUMNS || !fit_columns(table, width, widths)) {
        stack_cells(table, out);
        return;
    }
    for (size_t first = 0; first + table->columns <= table->cells.count; first += table->columns) {
        add_row(table, first, widths, out);
        if (first == 0)
            add_rule(table->columns, widths, out);
    }
}
