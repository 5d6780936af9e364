/* How much each thread worked, and how much it waited. */
#pragma once

#include "ui/monitor/readings.h"
#include "ui/screen/pen.h"

/* The fewest rows in which every thread can be seen. */
int thread_pane_least_height(const struct readings *readings, int width);

/* Gives each thread a row if there is room; else a figure; else one cell. */
void thread_pane_draw(struct area area, const struct readings *readings);

/* The average, and a cell for each thread, in one row. */
void thread_pane_draw_line(struct pen *pen, const struct readings *readings);
