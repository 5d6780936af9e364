/* Rows of measurements on standard output, as Markdown, CSV or JSON, each as soon as it is known.
 */
#pragma once

#include "engine/base/buffer.h"

enum output_format {
    OUTPUT_MARKDOWN,
    OUTPUT_CSV,
    OUTPUT_JSON,
};

enum cell_kind {
    CELL_TEXT,
    CELL_COUNT,
    CELL_NUMBER,
};

struct column {
    const char *key;     /* in CSV and JSON; null leaves it out of them */
    const char *heading; /* in Markdown; null leaves it out */
    int width;           /* there; negative aligns left */
    enum cell_kind kind;
};

union cell {
    const char *text; /* any bytes */
    size_t count;
    double number;
};

struct sheet {
    enum output_format format;
    const struct column *columns;
    size_t column_count;
    size_t rows;
};

void table_add(struct sheet *sheet, const union cell *cells);

/* Leaves what was printed well formed, however few rows there were. */
void table_end(const struct sheet *sheet);
