/* A table of cases: named columns, and a row of text values for each case. */
#pragma once

#include <stdint.h>

#include "engine/base/buffer.h"

enum {
    CASES_MAX = 100000,
    CASES_COLUMNS_MAX = 256,
};

struct case_column {
    struct buffer name; /* as it was first spelled */
    struct buffer key;  /* the same for names that differ in case, spaces, _ or - */
    bool has_decimal_point, has_decimal_comma; /* some value is a number only with that mark */
    bool is_used;                              /* some script names it */
};

/* Zeroed, it is empty. It can hold 4 GB of text. */
struct cases {
    const char *name; /* of the file, for messages */
    struct case_column columns[CASES_COLUMNS_MAX];
    size_t column_count;
    struct case_row {
        size_t line, first_cell;
    } * rows;
    size_t count, capacity;
    struct case_cell {
        uint32_t column, offset;
    } * cells; /* a row need not have one for each column */
    size_t cell_count, cell_capacity;
    struct buffer text; /* the values, each with its NUL */
};

/* One row. Zeroed, it stands for playing a script without cases. */
struct test_case {
    const struct cases *cases;
    size_t index;
};

void cases_free(struct cases *cases);

/* `column_count` if there is none of that name. */
size_t cases_find_column(const struct cases *cases, struct span name);

/* Finds the column, or else adds it. */
bool cases_add_column(struct cases *cases, struct span name, size_t *column, struct error *error);

bool cases_add_row(struct cases *cases, size_t line, struct error *error);

/* Adds a value to the last row. */
bool cases_add_value(struct cases *cases, size_t column, struct span value, struct error *error);

/* Null if the row has none. */
const char *case_value(struct test_case row, size_t column);

static inline size_t case_line(struct test_case row)
{
    return row.cases->rows[row.index].line;
}

/* Appends "case 7", with the value of a column named id if there is one. */
void case_append_name(struct test_case row, struct buffer *out);
