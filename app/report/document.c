#include "app/report/document.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "engine/base/text.h"

enum {
    LINE_MAX_BYTES = 512,
    TEXT_WIDTH = 100, /* a wider table is continued below */
    GAP = 2,
};

/* Formats the arguments of the calling function into the array `line`. */
#define FORMAT_LINE(line, format)                           \
    do {                                                    \
        va_list arguments;                                  \
        va_start(arguments, format);                        \
        vsnprintf((line), sizeof(line), format, arguments); \
        va_end(arguments);                                  \
    } while (0)

static const char STYLE[] =
    ":root{color-scheme:light dark}"
    "body{font:15px/1.45 system-ui,sans-serif;max-width:70rem;margin:2rem auto;padding:0 1rem}"
    "h2{font-size:1.15rem;margin:2.2rem 0 .6rem;border-bottom:1px solid #8886}"
    "div{overflow-x:auto;margin:.8rem 0}"
    "table{border-collapse:collapse;font-variant-numeric:tabular-nums;font-size:14px}"
    "td,th{padding:.15rem .7rem;text-align:right;white-space:pre}"
    ".text{text-align:left}tr:nth-child(even){background:#8881}"
    "svg{display:block;max-width:100%;height:auto;margin:.8rem 0;font-size:12px;fill:currentColor}";

static void append_one_line(struct buffer *out, const char *text)
{
    size_t start = out->size;
    text_append_printable(out, span_of(text));
    for (size_t i = start; i < out->size; i++) {
        if (out->data[i] == '\n' || out->data[i] == '\t')
            out->data[i] = ' ';
    }
}

void document_append_text(struct document *document, const char *text)
{
    struct buffer line = {0};
    append_one_line(&line, text);
    for (size_t i = 0; i < line.size; i++) {
        if (document->html && strchr("&<>\"'", line.data[i]))
            buffer_printf(&document->out, "&#%d;", line.data[i]);
        else
            buffer_append(&document->out, &line.data[i], 1);
    }
    document->out.failed |= line.failed;
    buffer_free(&line);
}

static void append_between(struct document *document, const char *before, const char *text,
                           const char *after)
{
    buffer_append_text(&document->out, before);
    document_append_text(document, text);
    buffer_append_text(&document->out, after);
}

void document_begin(struct document *document, const char *title)
{
    if (document->html) {
        buffer_printf(&document->out,
                      "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                      "<meta name=\"viewport\" content=\"width=device-width\">\n"
                      "<meta http-equiv=\"Content-Security-Policy\" "
                      "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
                      "<style>%s</style>\n",
                      STYLE);
        append_between(document, "<title>", title, "</title>\n");
    }
    append_between(document, document->html ? "<h1>" : "", title,
                   document->html ? "</h1>\n" : "\n");
}

void document_end(struct document *document)
{
    buffer_append_text(&document->out, document->html ? "</html>\n" : "");
}

void document_free(struct document *document)
{
    buffer_free(&document->out);
    buffer_free(&document->cells);
}

void document_heading(struct document *document, const char *format, ...)
{
    char line[LINE_MAX_BYTES];
    FORMAT_LINE(line, format);
    append_between(document, document->html ? "<h2>" : "\n", line,
                   document->html ? "</h2>\n" : "\n");
}

void document_note(struct document *document, const char *format, ...)
{
    char line[LINE_MAX_BYTES];
    FORMAT_LINE(line, format);
    append_between(document, document->html ? "<p>" : "  ", line, document->html ? "</p>\n" : "\n");
}

void document_item(struct document *document, size_t number, const char *title,
                   const char *const lines[2])
{
    buffer_printf(&document->out, "%s%zu. ", document->html ? "<p><b>" : "  ", number);
    append_between(document, "", title, document->html ? "</b>" : "");
    for (size_t i = 0; i < 2; i++)
        append_between(document, document->html ? "<br>" : "\n     ", lines[i], "");
    buffer_append_text(&document->out, document->html ? "</p>\n" : "\n");
}

void document_cell(struct document *document, const char *format, ...)
{
    char line[LINE_MAX_BYTES];
    FORMAT_LINE(line, format);
    append_one_line(&document->cells, line);
    buffer_append(&document->cells, "", 1);
    document->cell_count++;
}

void document_end_row(struct document *document)
{
    if (document->columns == 0)
        document->columns = document->cell_count;
}

struct table {
    const char *text;
    size_t *starts; /* of each cell in `text`: [row][column] */
    size_t rows, columns, text_columns;
};

static const char *cell_at(const struct table *table, size_t row, size_t column)
{
    return table->text + table->starts[row * table->columns + column];
}

static void append_html_table(struct document *document, const struct table *table)
{
    buffer_append_text(&document->out, "<div><table>\n");
    for (size_t row = 0; row < table->rows; row++) {
        buffer_append_text(&document->out, "<tr>");
        for (size_t column = 0; column < table->columns; column++) {
            buffer_printf(&document->out, "<%s%s", row ? "td" : "th",
                          column < table->text_columns ? " class=\"text\"" : "");
            append_between(document, ">", cell_at(table, row, column), row ? "</td>" : "</th>");
        }
        buffer_append_text(&document->out, "</tr>\n");
    }
    buffer_append_text(&document->out, "</table></div>\n");
}

/* In a terminal's columns. The text is valid UTF-8. */
static int width_of(const char *text)
{
    int width = 0;
    while (*text) {
        int32_t character = 0;
        text += utf8proc_iterate((const uint8_t *)text, -1, &character);
        width += utf8proc_charwidth(character);
    }
    return width;
}

/* The first column, and those from `first` to before `end`. */
static void append_columns(struct buffer *out, const struct table *table, const int *widths,
                           size_t first, size_t end)
{
    for (size_t row = 0; row < table->rows; row++) {
        int owed = 0; /* blanks, which are left off the end of a line */
        for (size_t column = 0; column < end; column = column == 0 ? first : column + 1) {
            const char *cell = cell_at(table, row, column);
            int spare = widths[column] - width_of(cell);
            bool left = column < table->text_columns;
            owed += GAP + (left ? 0 : spare);
            if (*cell) {
                buffer_printf(out, "%*s%s", owed, "", cell);
                owed = 0;
            }
            owed += left ? spare : 0;
        }
        buffer_append_text(out, "\n");
    }
}

static void append_text_table(struct buffer *out, const struct table *table)
{
    int *widths = calloc(table->columns, sizeof *widths);
    out->failed |= !widths;
    for (size_t i = 0; widths && i < table->rows * table->columns; i++) {
        int width = width_of(table->text + table->starts[i]);
        if (width > widths[i % table->columns])
            widths[i % table->columns] = width;
    }
    for (size_t first = 1, end = 1; widths && first < table->columns; first = end) {
        int used = GAP + widths[0];
        while (end < table->columns && (end == first || used + GAP + widths[end] <= TEXT_WIDTH))
            used += GAP + widths[end++];
        buffer_append_text(out, first > 1 ? "\n" : "");
        append_columns(out, table, widths, first, end);
    }
    free(widths);
}

void document_end_table(struct document *document, size_t text_columns)
{
    struct table table = {
        buffer_text(&document->cells), calloc(document->cell_count, sizeof *table.starts),
        document->cell_count / document->columns, document->columns, text_columns};
    document->out.failed |= !table.starts || document->cells.failed;
    if (!document->out.failed) {
        for (size_t i = 1; i < document->cell_count; i++)
            table.starts[i] = table.starts[i - 1] + strlen(table.text + table.starts[i - 1]) + 1;
        if (document->html)
            append_html_table(document, &table);
        else
            append_text_table(&document->out, &table);
    }
    free(table.starts);
    buffer_truncate(&document->cells, 0);
    document->cell_count = document->columns = 0;
}
