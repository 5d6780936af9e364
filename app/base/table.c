#include "app/base/table.h"

#include <assert.h>
#include <jansson.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "app/base/one_line.h"
#include "engine/base/text.h"

static void append_value(struct buffer *out, enum cell_kind kind, union cell cell, int decimals)
{
    if (kind == CELL_TEXT)
        text_append_printable(out, span_of(cell.text));
    else if (kind == CELL_COUNT)
        buffer_printf(out, "%zu", cell.count);
    else
        buffer_printf(out, "%.*f", decimals, cell.number);
}

/* In terminal columns. `text` is valid UTF-8. */
static int display_width(const char *text)
{
    int width = 0;
    while (*text) {
        int32_t character = 0;
        text += utf8proc_iterate((const uint8_t *)text, -1, &character);
        width += utf8proc_charwidth(character);
    }
    return width;
}

static void print_markdown_cell(const struct column *column, const char *text)
{
    SCOPED_BUFFER escaped = {0};
    int continuations = 0; /* UTF-8 bytes that printf would count as columns */
    for (; *text; text++) {
        continuations += (*text & 0xC0) == 0x80;
        buffer_printf(&escaped, "%s%c", strchr("\\|<[`*", *text) ? "\\" : "",
                      *text == '\n' ? ' ' : *text);
    }
    printf("| %*s ", column->width + (column->width < 0 ? -continuations : continuations),
           buffer_text(&escaped));
}

void table_append_csv_text(struct buffer *out, const char *text)
{
    SCOPED_BUFFER printable = {0};
    text_append_printable(&printable, span_of(text));
    text = buffer_text(&printable);
    char first = text[strspn(text, " \n")];
    buffer_append_text(out, first && strchr("=+-@\t", first) ? "\"'" : "\"");
    for (; *text; text++)
        buffer_append(out, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    buffer_append_text(out, "\"");
    out->failed |= printable.failed;
}

static void print_markdown_rule(const struct table *table)
{
    for (const struct column *c = table->columns; c < table->columns + table->column_count; c++) {
        if (!c->heading)
            continue;
        printf("| ");
        for (int i = 1; i < abs(c->width); i++)
            putchar('-');
        printf("%c ", c->width < 0 ? '-' : ':');
    }
    puts("|");
}

/* Prints the headings if `cells` is null. */
static void print_line(const struct table *table, const union cell *cells)
{
    bool markdown = table->format == TABLE_MARKDOWN;
    const char *separator = "";
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        const char *name = markdown ? column->heading : column->key;
        if (!name)
            continue;
        SCOPED_BUFFER value = {0};
        if (cells && !markdown && column->kind == CELL_TEXT)
            table_append_csv_text(&value, cells[i].text);
        else if (cells)
            append_value(&value, column->kind, cells[i], markdown ? 2 : 6);
        const char *text = cells ? buffer_text(&value) : name;
        fputs(separator, stdout);
        if (markdown)
            print_markdown_cell(column, text);
        else
            fputs(text, stdout);
        separator = markdown ? "" : ",";
    }
    puts(markdown ? "|" : "");
}

static json_t *json_of(enum cell_kind kind, union cell cell)
{
    if (kind != CELL_TEXT)
        return kind == CELL_COUNT ? json_integer((json_int_t)cell.count) : json_real(cell.number);
    SCOPED_BUFFER text = {0};
    append_value(&text, kind, cell, 0);
    return json_string(buffer_text(&text));
}

static void print_object(const struct table *table, const union cell *cells)
{
    json_auto_t *object = json_object();
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (column->key)
            json_object_set_new(object, column->key, json_of(column->kind, cells[i]));
    }
    printf("%s\n  ", table->rows == 0 ? "[" : ",");
    json_dumpf(object, stdout, JSON_REAL_PRECISION(7));
}

void table_add(struct table *table, const union cell *cells)
{
    if (table->format == TABLE_JSON) {
        print_object(table, cells);
    } else {
        if (table->rows == 0)
            print_line(table, NULL);
        if (table->rows == 0 && table->format == TABLE_MARKDOWN)
            print_markdown_rule(table);
        print_line(table, cells);
    }
    table->rows++;
    fflush(stdout);
}

void table_end(const struct table *table)
{
    if (table->format == TABLE_JSON && table->rows > 0)
        puts("\n]");
}

void table_escape(struct buffer *out, const char *text, bool html)
{
    SCOPED_BUFFER line = {0};
    one_line_append_spaced(&line, span_of(text));
    for (const char *c = buffer_text(&line); *c; c++) {
        if (html && strchr("&<>\"'", *c))
            buffer_printf(out, "&#%d;", *c);
        else
            buffer_append(out, c, 1);
    }
    out->failed |= line.failed;
}

void table_cells(struct table *table, const char *const *texts)
{
    for (; *texts; texts++) {
        buffer_append(&table->starts, &table->cells.size, sizeof table->cells.size);
        if (table->shows_escapes)
            one_line_append(&table->cells, span_of(*texts));
        else
            one_line_append_spaced(&table->cells, span_of(*texts));
        buffer_append(&table->cells, "", 1);
    }
}

void table_cell(struct table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    va_end(arguments);
    table->cells.failed |= !text;
    TABLE_CELLS(table, text);
    free(text);
}

void table_end_headings(struct table *table)
{
    table->column_count = table->starts.size / sizeof(size_t);
}

/* Counts the rows. There are none if memory ran out. */
static void begin_layout(struct table *table, struct buffer *out)
{
    out->failed |= table->cells.failed || table->starts.failed;
    size_t row_size = table->column_count * sizeof(size_t);
    assert(out->failed || (row_size > 0 && table->starts.size % row_size == 0));
    table->rows = out->failed ? 0 : table->starts.size / row_size;
}

static void end_layout(struct table *table)
{
    buffer_free(&table->cells);
    buffer_free(&table->starts);
}

static const char *cell_at(const struct table *table, size_t row, size_t column)
{
    const size_t *starts = (const void *)table->starts.data;
    return table->cells.data + starts[row * table->column_count + column];
}

void table_append_html(struct table *table, size_t left_columns, struct buffer *out)
{
    begin_layout(table, out);
    buffer_append_text(out, "<div><table>\n");
    for (size_t row = 0; row < table->rows; row++) {
        const char *tag = row > 0 ? "td" : "th";
        buffer_append_text(out, "<tr>");
        for (size_t column = 0; column < table->column_count; column++) {
            buffer_printf(out, "<%s%s>", tag, column < left_columns ? " class=\"text\"" : "");
            table_escape(out, cell_at(table, row, column), true);
            buffer_printf(out, "</%s>", tag);
        }
        buffer_append_text(out, "</tr>\n");
    }
    buffer_append_text(out, "</table></div>\n");
    end_layout(table);
}

/* Negative if the column aligns left. */
static int column_width(const struct table *table, struct table_layout layout, size_t column)
{
    if (layout.widths && layout.widths[column])
        return layout.widths[column];
    int widest = 0;
    for (size_t row = 0; row < table->rows; row++) {
        int width = display_width(cell_at(table, row, column));
        if (width > widest && (!layout.fit_max || width <= layout.fit_max))
            widest = width;
    }
    return column < layout.left_columns ? -widest : widest;
}

/* Appends column 0 and the columns in [first, end). `layout.widths` is complete. */
static void append_columns(const struct table *table, struct table_layout layout, size_t first,
                           size_t end, struct buffer *out)
{
    for (size_t row = 0; row < table->rows; row++) {
        int blanks = layout.indent; /* held back, so that no line ends in blanks */
        for (size_t column = 0; column < end; column = column == 0 ? first : column + 1) {
            const char *cell = cell_at(table, row, column);
            int width = layout.widths[column], spare = abs(width) - display_width(cell);
            blanks += width > 0 && spare > 0 ? spare : 0;
            if (*cell) {
                buffer_printf(out, "%*s%s", blanks, "", cell);
                blanks = 0;
            }
            blanks += layout.gap + (width < 0 && spare > 0 ? spare : 0);
        }
        buffer_append_text(out, "\n");
    }
}

void table_append_text(struct table *table, struct table_layout layout, struct buffer *out)
{
    size_t count = table->column_count;
    int *widths = calloc(count, sizeof *widths);
    out->failed |= !widths;
    begin_layout(table, out);
    for (size_t column = 0; widths && column < count; column++)
        widths[column] = column_width(table, layout, column);
    layout.widths = widths;
    for (size_t first = 1, end = 1; widths && first < count; first = end) {
        for (int used = layout.indent + abs(widths[0]); end < count; end++) {
            used += layout.gap + abs(widths[end]);
            if (layout.line_max && used > layout.line_max && end > first)
                break;
        }
        buffer_append_text(out, first > 1 ? "\n" : "");
        append_columns(table, layout, first, end, out);
    }
    free(widths);
    end_layout(table);
}
