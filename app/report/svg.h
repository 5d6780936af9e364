/* The shapes that charts are made of, in SVG. All text is escaped. */
#pragma once

#include "app/report/document.h"

struct point {
    double x, y;
};

/* Colours from 0 up cycle through a palette. These two are outside it. */
enum {
    COLOUR_GREY = -1,
    COLOUR_FAINT = -2,
};

void svg_begin(struct document *document, const char *title, double height);
void svg_end(struct document *document);

/* `anchor` is "start", "middle" or "end". The point is at half the text's height. */
void svg_text(struct document *document, struct point at, const char *anchor, const char *text);
void svg_line(struct document *document, struct point from, struct point to, int colour,
              bool dashed);

void svg_box(struct document *document, struct point corner, struct point size, int colour,
             const char *tooltip);
void svg_mark(struct document *document, struct point at, bool square, int colour,
              const char *tooltip);

/* One entry of the legend under a chart. */
void svg_legend_item(struct document *document, int colour, const char *name);

struct svg_axis {
    const char *label;
    double least, most; /* powers of ten, if it is logarithmic */
    bool logarithmic;
    bool whole; /* its ticks are whole numbers */
};

struct svg_plot {
    struct svg_axis x, y;
};

/* Begins a picture and draws the axes. */
void svg_begin_plot(struct document *document, const char *title, const struct svg_plot *plot);

/* Where a pair of values is drawn. Values are clamped to the axes. */
struct point svg_place(const struct svg_plot *plot, double x, double y);
