/* A part of a token's timeline as lanes of cells: one that names the kernels, one for each thread
 * or group of threads, and a time axis. */
#pragma once

#include "ui/monitor/page.h"

enum { LANE_CELLS_MAX = 512 };

struct lanes {
    struct timeline_part part;
    int label_width; /* to the left of the cells */
    size_t cells;
    enum profile_op ops[LANE_CELLS_MAX];
};

void lanes_fit(struct lanes *lanes, struct timeline_part part, int width);

/* Adds a line with this label. Returns a pen at its first cell. */
struct pen lanes_line(struct page *page, const struct lanes *lanes, const char *label);

/* The threads get at most `rows` lines. If those are too few, neighbours share a lane, and the
 * outliers also get their own. */
void lanes_draw(struct page *page, const struct lanes *lanes, size_t rows);

/* The op's letter, in its colour. */
void lanes_draw_key(struct pen *pen, enum profile_op op);
