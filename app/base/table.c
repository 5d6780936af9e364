#include "app/base/table.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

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

static void print_markdown_cell(const struct column *column, const char *text)
{
    struct buffer escaped = {0};
    int continuations = 0; /* bytes that take no column */
    for (; *text; text++) {
        continuations += (*text & 0xC0) == 0x80;
        buffer_printf(&escaped, "%s%c", strchr("\\|<[`*", *text) ? "\\" : "",
                      *text == '\n' ? ' ' : *text);
    }
    printf("| %*s ", column->width + (column->width < 0 ? -continuations : continuations),
           buffer_text(&escaped));
    buffer_free(&escaped);
}

/* A leading apostrophe keeps a spreadsheet from running the text as a formula. */
static void print_csv_text(const char *text)
{
    printf("\"%s", *text && strchr("=+-@\t", *text) ? "'" : "");
    for (; *text; text++)
        printf("%s%c", *text == '"' ? "\"" : "", *text);
    putchar('"');
}

static void print_markdown_rule(const struct sheet *sheet)
{
    for (const struct column *c = sheet->columns; c < sheet->columns + sheet->column_count; c++) {
        if (!c->heading)
            continue;
        printf("| ");
        for (int i = 1; i < abs(c->width); i++)
            putchar('-');
        printf("%c ", c->width < 0 ? '-' : ':');
    }
    puts("|");
}

/* Null cells give the headings. */
static void print_line(const struct sheet *sheet, const union cell *cells)
{
    bool markdown = sheet->format == OUTPUT_MARKDOWN;
    const char *separator = "";
    for (size_t i = 0; i < sheet->column_count; i++) {
        const struct column *column = &sheet->columns[i];
        const char *name = markdown ? column->heading : column->key;
        if (!name)
            continue;
        struct buffer value = {0};
        if (cells)
            append_value(&value, column->kind, cells[i], markdown ? 2 : 6);
        const char *text = cells ? buffer_text(&value) : name;
        fputs(separator, stdout);
        if (markdown)
            print_markdown_cell(column, text);
        else if (cells && column->kind == CELL_TEXT)
            print_csv_text(text);
        else
            fputs(text, stdout);
        separator = markdown ? "" : ",";
        buffer_free(&value);
    }
    puts(markdown ? "|" : "");
}

static json_t *json_of(enum cell_kind kind, union cell cell)
{
    if (kind != CELL_TEXT)
        return kind == CELL_COUNT ? json_integer((json_int_t)cell.count) : json_real(cell.number);
    struct buffer text = {0};
    append_value(&text, kind, cell, 0);
    json_t *string = json_string(buffer_text(&text));
    buffer_free(&text);
    return string;
}

static void print_object(const struct sheet *sheet, const union cell *cells)
{
    json_t *object = json_object();
    for (size_t i = 0; i < sheet->column_count; i++) {
        const struct column *column = &sheet->columns[i];
        if (column->key)
            json_object_set_new(object, column->key, json_of(column->kind, cells[i]));
    }
    printf("%s\n  ", sheet->rows == 0 ? "[" : ",");
    json_dumpf(object, stdout, JSON_REAL_PRECISION(7));
    json_decref(object);
}

void table_add(struct sheet *sheet, const union cell *cells)
{
    if (sheet->format == OUTPUT_JSON) {
        print_object(sheet, cells);
    } else {
        if (sheet->rows == 0)
            print_line(sheet, NULL);
        if (sheet->rows == 0 && sheet->format == OUTPUT_MARKDOWN)
            print_markdown_rule(sheet);
        print_line(sheet, cells);
    }
    sheet->rows++;
    fflush(stdout);
}

void table_end(const struct sheet *sheet)
{
    if (sheet->format == OUTPUT_JSON && sheet->rows > 0)
        puts("\n]");
}
