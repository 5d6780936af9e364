/* Lays out a table's cells in columns that fit a width. A zeroed table is empty. */
#pragma once

#include <md4c.h>

#include "ui/text/styled.h"

enum { TABLE_MAX_COLUMNS = 32 };

struct markdown_table {
    struct rows cells; /* one "row" a cell, in reading order; the heading's come first */
    size_t columns;
    MD_ALIGN alignments[TABLE_MAX_COLUMNS];
};

/* Appends whole lines. Cells wrap inside their columns; where even that leaves too little room,
 * each cell gets a line of its own, which is for the caller to wrap. */
void markdown_table_lay_out(const struct markdown_table *table, int width, struct styled *out);
