/* Rows under headings. Columns that do not fit go on in another band below, which repeats the first
 * column, so that no figure is out of reach on a narrow screen. */
#pragma once

#include "ui/monitor/figure.h"
#include "ui/monitor/page.h"
#include "ui/monitor/series.h"

enum {
    TABLE_COLUMNS_MAX = 20
};

enum column_kind {
    COLUMN_NUMBER,  /* aligned right */
    COLUMN_TEXT,    /* aligned left */
    COLUMN_BAR,     /* this and the next take the band's spare cells */
    COLUMN_HISTORY, /* of shares of work */
};

struct table_column {
    const char *heading;
    int width; /* at least */
    enum column_kind kind;
};

struct table_cell {
    struct figure figure;
    enum style style;
    double fraction;
    const struct series *history;
};

struct table {
    const struct table_column *columns;
    size_t column_count, row_count;
    void (*fill)(const void *data, size_t row, struct table_cell *cells); /* they start zeroed */
    const void *data;
    const struct table_column *marked; /* the one that the rows are sorted by; may be null */
    size_t fold;                       /* if bands are needed, one begins here; may be zero */
    bool one_band;                     /* leaves out the columns that do not fit */
};

void table_draw(struct page *page, const struct table *table);
