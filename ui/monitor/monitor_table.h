/* Rows under headings. Columns that do not fit continue in another band below, which repeats the
 * first column, so that a narrow screen shows every figure. */
#pragma once

#include "ui/monitor/page.h"

enum { TABLE_COLUMNS_MAX = 20 };

enum monitor_column_kind {
    COLUMN_NUMBER,  /* aligned right */
    COLUMN_TEXT,    /* aligned left */
    COLUMN_BAR,     /* bars and histories take the band's spare cells */
    COLUMN_HISTORY, /* a sparkline of a thread's work */
};

struct monitor_column {
    const char *heading;
    int width; /* the minimum */
    enum monitor_column_kind kind;
};

struct monitor_cell {
    struct monitor_figure figure;
    enum style style;
    double fraction;
    const struct series *history;
};

struct monitor_table {
    const struct monitor_column *columns;
    size_t column_count, row_count;
    void (*fill)(const void *data, size_t row, struct monitor_cell *cells); /* they start zeroed */
    const void *data;
    const struct monitor_column *marked; /* the one that the rows are sorted by; may be null */
    size_t fold;                         /* if bands are needed, one begins here; may be zero */
    bool one_band;                       /* leaves out the columns that do not fit */
};

void monitor_table_draw(struct page *page, const struct monitor_table *table);
