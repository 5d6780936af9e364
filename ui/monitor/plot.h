/* The roofline as a picture: arithmetic a second against arithmetic a byte, both by logarithms. */
#pragma once

#include "ui/monitor/page.h"

struct plot_point {
    double intensity; /* operations a byte; above zero */
    double rate;      /* Gop/s; above zero */
};

struct roofline_plot {
    double bandwidth;       /* the ceilings, in GB/s and Gop/s; above zero */
    double lowest, highest; /* of those for arithmetic */
    const struct plot_point *points;
    size_t point_count; /* they are numbered from one */
};

/* `height` includes the two rows of the scales. */
void plot_draw(struct page *page, const struct roofline_plot *plot, int height);
