#include "app/report/svg.h"

#include <math.h>
#include <stdio.h>

static const int SVG_WIDTH = 860;
static const struct point PLOT_ORIGIN = {70, 300};
static const struct point PLOT_SIZE = {760, 285};

/* Each is legible on white and on black. */
static const char *colour_code(int colour)
{
    static const char *const codes[] = {"#3b7dd8", "#e8833a", "#3aa76d", "#d64f5c", "#9268d1",
                                        "#2bb3c0", "#c9a227", "#d96fb0", "#8c6d4f", "#7fb83a",
                                        "#5c5fd6", "#b0452a", "#4f8a8b", "#a3578c", "#6b8e23",
                                        "#c77b6b", "#5f7fa3"};
    return colour == COLOUR_GREY    ? "#888"
           : colour == COLOUR_FAINT ? "#8884"
                                    : codes[(size_t)colour % COUNT_OF(codes)];
}

static void end_with_tooltip(struct document *document, const char *tooltip, const char *closing)
{
    buffer_append_text(&document->out, "<title>");
    table_escape(&document->out, tooltip, true);
    buffer_printf(&document->out, "</title>%s\n", closing);
}

void svg_begin(struct document *document, const char *title, double height)
{
    buffer_printf(&document->out,
                  "<svg role=\"img\" width=\"%d\" height=\"%.0f\" viewBox=\"0 0 %d %.0f\">",
                  SVG_WIDTH, height, SVG_WIDTH, height);
    end_with_tooltip(document, title, "");
}

void svg_end(struct document *document)
{
    buffer_append_text(&document->out, "</svg>\n");
}

void svg_text(struct document *document, struct point at, const char *anchor, const char *text)
{
    buffer_printf(&document->out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", at.x, at.y + 4,
                  anchor);
    table_escape(&document->out, text, true);
    buffer_append_text(&document->out, "</text>\n");
}

void svg_line(struct document *document, struct point from, struct point to, int colour,
              bool dashed)
{
    buffer_printf(&document->out,
                  "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\" stroke-width=\"%d\"%s/>\n",
                  from.x, from.y, to.x, to.y, colour_code(colour), colour == COLOUR_FAINT ? 1 : 2,
                  dashed ? " stroke-dasharray=\"5 4\"" : "");
}

void svg_box(struct document *document, struct point corner, struct point size, int colour,
             const char *tooltip)
{
    buffer_printf(&document->out,
                  "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\">",
                  corner.x, corner.y, size.x, size.y, colour_code(colour));
    end_with_tooltip(document, tooltip, "</rect>");
}

void svg_mark(struct document *document, struct point at, bool square, int colour,
              const char *tooltip)
{
    if (square) {
        svg_box(document, (struct point){at.x - 4, at.y - 4}, (struct point){8, 8}, colour,
                tooltip);
        return;
    }
    buffer_printf(&document->out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"4.5\" fill=\"%s\">", at.x,
                  at.y, colour_code(colour));
    end_with_tooltip(document, tooltip, "</circle>");
}

void svg_legend_item(struct document *document, int colour, const char *name)
{
    buffer_printf(
        &document->out,
        "<small style=\"white-space:nowrap;margin-right:1em\"><span style=\"color:%s\">■</span> ",
        colour_code(colour));
    table_escape(&document->out, name, true);
    buffer_append_text(&document->out, "</small>\n");
}

static double axis_fraction(const struct svg_axis *axis, double value)
{
    double share = axis->logarithmic ? log(value / axis->least) / log(axis->most / axis->least)
                                     : (value - axis->least) / (axis->most - axis->least);
    return fmin(fmax(share, 0), 1);
}

struct point svg_place(const struct svg_plot *plot, double x, double y)
{
    return (struct point){PLOT_ORIGIN.x + axis_fraction(&plot->x, x) * PLOT_SIZE.x,
                          PLOT_ORIGIN.y - axis_fraction(&plot->y, y) * PLOT_SIZE.y};
}

/* A linear axis gets at most ten steps of 1, 2 or 5 times a power of ten. */
static double tick_at(const struct svg_axis *axis, int index)
{
    if (axis->logarithmic)
        return axis->least * pow(10, index);
    double span = axis->most - axis->least;
    double unit = pow(10, ceil(log10(span)) - 2);
    double step = span <= 20 * unit ? 2 * unit : span <= 50 * unit ? 5 * unit : 10 * unit;
    return axis->least + (axis->whole ? ceil(step) : step) * index;
}

static void draw_ticks(struct document *document, const struct svg_plot *plot, bool vertical)
{
    const struct svg_axis *axis = vertical ? &plot->y : &plot->x;
    for (int i = 0; tick_at(axis, i) <= axis->most * 1.001; i++) {
        double value = tick_at(axis, i);
        struct point from = vertical ? svg_place(plot, plot->x.least, value)
                                     : svg_place(plot, value, plot->y.least);
        struct point to =
            vertical ? svg_place(plot, plot->x.most, value) : svg_place(plot, value, plot->y.most);
        char text[24];
        snprintf(text, sizeof text, "%g", value);
        svg_line(document, from, to, COLOUR_FAINT, false);
        svg_text(document,
                 (struct point){from.x - (vertical ? 6 : 0), from.y + (vertical ? 0 : 12)},
                 vertical ? "end" : "middle", text);
    }
}

void svg_begin_plot(struct document *document, const char *title, const struct svg_plot *plot)
{
    svg_begin(document, title, PLOT_ORIGIN.y + 42);
    draw_ticks(document, plot, false);
    draw_ticks(document, plot, true);
    svg_text(document, (struct point){PLOT_ORIGIN.x + PLOT_SIZE.x / 2, PLOT_ORIGIN.y + 30},
             "middle", plot->x.label);
    buffer_append_text(&document->out, "<g transform=\"rotate(-90)\">");
    svg_text(document, (struct point){PLOT_SIZE.y / 2 - PLOT_ORIGIN.y, 10}, "middle",
             plot->y.label);
    buffer_append_text(&document->out, "</g>\n");
}
