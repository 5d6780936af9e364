#include "ui/monitor/plot.h"

#include <math.h>
#include <stdlib.h>
#include <wchar.h>

#include "ui/monitor/figure.h"

enum {
    SCALE_WIDTH = 6,
    SCALE_ROWS = 2,
    TICK_MIN_SPACING = 6,
    BRAILLE_BLANK = 0x2800,
    DOTS_ACROSS = 2,
    DOTS_DOWN = 4,
};

/* In powers of two. */
struct plot_axis {
    double low, high;
    int cells;
};

struct axes {
    struct plot_axis across, up;
};

static double axis_place(struct plot_axis axis, double value)
{
    return (log2(value) - axis.low) / (axis.high - axis.low) * axis.cells;
}

static double axis_value(struct plot_axis axis, double place)
{
    return exp2(axis.low + place / axis.cells * (axis.high - axis.low));
}

static void axis_include(struct plot_axis *axis, double value, double margin)
{
    axis->low = fmin(axis->low, log2(value) - margin);
    axis->high = fmax(axis->high, log2(value) + margin);
}

static struct axes fit_axes(const struct roofline_plot *plot, int width, int height)
{
    struct axes axes = {{INFINITY, -INFINITY, width}, {INFINITY, -INFINITY, height}};
    axis_include(&axes.across, plot->highest / plot->bandwidth, 2);
    axis_include(&axes.up, plot->highest, 0.25);
    for (size_t i = 0; i < plot->point_count; i++) {
        axis_include(&axes.across, plot->points[i].intensity, 1.5);
        axis_include(&axes.up, plot->points[i].rate, 0.25);
    }
    axis_include(&axes.up, plot->bandwidth * exp2(axes.across.low), 0);
    return axes;
}

/* The Braille dots of a cell that the roof under this ceiling passes through. */
static unsigned roof_dots(double bandwidth, double ceiling, struct axes axes, int row, int column)
{
    static const unsigned bits[DOTS_ACROSS][DOTS_DOWN] = {{64, 4, 2, 1}, {128, 32, 16, 8}};
    unsigned dots = 0;
    for (int half = 0; half < DOTS_ACROSS; half++) {
        double intensity = axis_value(axes.across, column + (half + 0.5) / DOTS_ACROSS);
        double height = axis_place(axes.up, fmin(bandwidth * intensity, ceiling)) - row;
        if (height >= 0 && height < 1)
            dots |= bits[half][(int)(height * DOTS_DOWN)];
    }
    return dots;
}

static void draw_roofs(struct pen pen, const struct roofline_plot *plot, struct axes axes, int row)
{
    for (int column = 0; pen_room(&pen) > 0; column++) {
        unsigned upper = roof_dots(plot->bandwidth, plot->highest, axes, row, column);
        unsigned dots = upper | roof_dots(plot->bandwidth, plot->lowest, axes, row, column);
        enum style style = upper ? STYLE_LATENCY : STYLE_FAINT;
        if (dots == 0)
            pen_skip(&pen, 1);
        else if (theme_is_unicode())
            pen_print(&pen, style, "%lc", (wint_t)(BRAILLE_BLANK + dots));
        else
            pen_print(&pen, style, ".");
    }
}

/* Kernels often coincide, so each mark is followed by the numbers of all that lie on it or under
 * those numbers. */
static void draw_points(struct pen pen, const struct roofline_plot *plot, struct axes axes, int row)
{
    int left = pen.column;
    for (int column = 0; column < axes.across.cells; column++) {
        for (size_t i = 0; i < plot->point_count; i++) {
            struct plot_point point = plot->points[i];
            if ((int)axis_place(axes.across, point.intensity) != column ||
                (int)axis_place(axes.up, point.rate) != row)
                continue;
            bool apart = left + column >= pen.column;
            pen_skip(&pen, left + column - pen.column);
            pen_print(&pen, STYLE_TERM, "%s", !apart ? "," : theme_is_unicode() ? "●" : "*");
            pen_print(&pen, STYLE_STRONG, "%zu", i + 1);
        }
    }
}

static void draw_ticks(struct pen pen, struct plot_axis axis)
{
    int left = pen.column;
    int step = (int)ceil(TICK_MIN_SPACING * (axis.high - axis.low) / axis.cells);
    struct pen unit = pen_take_right(&pen, sizeof "op/byte");
    pen_print(&unit, STYLE_FAINT, " op/byte");
    for (int power = (int)ceil(axis.low); power < axis.high; power += step) {
        pen_skip(&pen, left + (int)axis_place(axis, exp2(power)) - pen.column);
        if (pen_room(&pen) >= TICK_MIN_SPACING - 1)
            pen_print(&pen, STYLE_FAINT, power < 0 ? "1/%.0f" : "%.0f", exp2(abs(power)));
    }
}

void plot_draw(struct page *page, const struct roofline_plot *plot, int height)
{
    struct axes axes =
        fit_axes(plot, int_max(page->area.width - SCALE_WIDTH - 1, 1), height - SCALE_ROWS);
    for (int row = axes.up.cells; row-- > 0;) {
        int from_top = axes.up.cells - 1 - row;
        struct monitor_figure mark =
            figure_number(from_top % 2 ? axis_value(axes.up, row + 0.5) : NAN);
        struct pen pen = page_line(page);
        pen_print(&pen, STYLE_FAINT, "%*s %s", SCALE_WIDTH - 1, from_top ? mark.text : "Gop/s",
                  theme_symbols()->down);
        draw_roofs(pen, plot, axes, row);
        draw_points(pen, plot, axes, row);
    }
    struct pen pen = page_line(page);
    pen_print(&pen, STYLE_FAINT, "%*s%s", SCALE_WIDTH, "", theme_is_unicode() ? "└" : "+");
    pen_repeat(&pen, STYLE_FAINT, theme_symbols()->across, pen_room(&pen));
    pen = page_line(page);
    pen_skip(&pen, SCALE_WIDTH + 1);
    draw_ticks(pen, axes.across);
}
