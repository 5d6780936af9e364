/* The table writer. Markdown, CSV and JSON go to standard output a row at a time, so that a slow
 * benchmark shows each result at once. Aligned text and HTML are collected and then laid out.
 * Cells may hold any bytes: each format escapes them. */
#pragma once

#include "engine/base/buffer.h"

enum table_format {
    TABLE_MARKDOWN,
    TABLE_CSV,
    TABLE_JSON,
};

enum cell_kind {
    CELL_TEXT,
    CELL_COUNT,
    CELL_NUMBER,
};

struct column {
    const char *key;     /* in CSV and JSON; null omits the column there */
    const char *heading; /* in Markdown; null omits the column there */
    int width;           /* in Markdown; negative aligns left */
    enum cell_kind kind;
};

union cell {
    const char *text;
    size_t count;
    double number;
};

/* A zeroed table is empty and ready to collect cells. */
struct table {
    enum table_format format;     /* for table_add */
    const struct column *columns; /* for table_add */
    size_t column_count;
    size_t rows;
    bool shows_escapes;   /* newlines and tabs in collected cells become \n and \t, not blanks */
    struct buffer cells;  /* collected cells, each ended by a NUL */
    struct buffer starts; /* the offset of each in `cells`, as size_t */
};

/* Prints one row, after the headings if it is the first. */
void table_add(struct table *table, const union cell *cells);

/* Closes the printed output, so that it is well formed. */
void table_end(const struct table *table);

PRINTF_LIKE(2) void table_cell(struct table *table, const char *format, ...);

/* Collects a cell for each text, up to a null. */
void table_cells(struct table *table, const char *const *texts);
#define TABLE_CELLS(table, ...) table_cells((table), (const char *const[]){__VA_ARGS__, NULL})

/* The cells collected so far are the first row. All later rows must be as long. */
void table_end_headings(struct table *table);

struct table_layout {
    int indent, gap;
    size_t left_columns; /* the fitted columns before this one align left, the others right */
    const int *widths;   /* by column; negative aligns left; null or 0 fits the widest cell */
    int fit_max;         /* if set, a wider cell shifts its own row instead of widening a column */
    int line_max;        /* if set, further columns continue below, with the first repeated */
};

/* These two append the collected cells to `out`, and free them. */
void table_append_text(struct table *table, struct table_layout layout, struct buffer *out);
void table_append_html(struct table *table, size_t left_columns, struct buffer *out);

/* Appends one quoted field. What a spreadsheet would run as a formula gets a leading apostrophe. */
void table_append_csv_text(struct buffer *out, const char *text);

/* Appends `text` as a cell would show it: on one line, and safe for a terminal or for HTML. */
void table_escape(struct buffer *out, const char *text, bool html);
