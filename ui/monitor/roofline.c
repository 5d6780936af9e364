/* The Roofline view: each kernel against the machine's ceilings. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

#include "engine/base/text.h"
#include "ui/monitor/monitor_table.h"
#include "ui/monitor/plot_labels.h"
#include "ui/monitor/views.h"

enum {
    PLOT_MIN_HEIGHT = 7,
    PLOT_MAX_HEIGHT = 24,
    SCALE_WIDTH = 6,
    SCALE_ROWS = 2,
    TICK_MIN_SPACING = 6,
    BRAILLE_BLANK = 0x2800,
    DOTS_ACROSS = 2,
    DOTS_DOWN = 4,
    LABEL_MAX = 256, /* the names of all kernels fit */
};

/* Arithmetic rate against arithmetic intensity, on logarithmic axes. */
struct roofline_plot {
    double bandwidth;       /* the memory ceiling, in GB/s; above zero */
    double lowest, highest; /* of the kernels' arithmetic ceilings, in Gop/s */
    const struct kernel_row *rows[PROFILE_ROW_MAX]; /* those with a roof, numbered from one */
    size_t count;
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
    for (size_t i = 0; i < plot->count; i++) {
        axis_include(&axes.across, plot->rows[i]->intensity, 1.5);
        axis_include(&axes.up, plot->rows[i]->operations_per_second * 1e-9, 0.25);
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

/* Kernels often coincide, so those in one cell, or in neighbouring ones, share a point. */
struct plot_points {
    struct label_board board;
    size_t of_kernel[PROFILE_ROW_MAX];
    char labels[PROFILE_ROW_MAX][LABEL_MAX];
};

static void find_points(struct plot_points *points, const struct roofline_plot *plot,
                        struct axes axes)
{
    struct label_board *board = &points->board;
    *board = (struct label_board){.rows = axes.up.cells, .columns = axes.across.cells};
    for (size_t i = 0; i < plot->count; i++) {
        const struct plot_cell cell = {
            (int)axis_place(axes.up, plot->rows[i]->operations_per_second * 1e-9),
            (int)axis_place(axes.across, plot->rows[i]->intensity)};
        size_t point = 0;
        while (point < board->count && (board->points[point].row != cell.row ||
                                        abs(board->points[point].column - cell.column) > 1))
            point++;
        if (point == board->count)
            board->points[board->count++] = cell;
        points->of_kernel[i] = point;
    }
}

/* The first `named` kernels of the point by name, and the rest by their numbers in the table. */
static int write_label(struct plot_points *points, const struct roofline_plot *plot, size_t point,
                       size_t named)
{
    char *label = points->labels[point];
    *label = '\0';
    for (size_t i = 0, written = 0; i < plot->count; i++) {
        size_t used = strlen(label);
        if (points->of_kernel[i] != point)
            continue;
        if (written++ < named)
            snprintf(label + used, LABEL_MAX - used, "%s%s", used ? ", " : "", plot->rows[i]->name);
        else
            snprintf(label + used, LABEL_MAX - used, "%s%zu", used ? "," : "", i + 1);
    }
    return (int)strlen(label);
}

/* Every point gets its numbers first, so that no long label takes the only place of another. Then
 * as many become names as there is room for, those of the longest kernels first. */
static void label_points(struct plot_points *points, const struct roofline_plot *plot)
{
    struct label_board *board = &points->board;
    for (size_t point = 0; point < board->count; point++)
        label_board_place(board, point, write_label(points, plot, point, 0));
    for (size_t point = 0; point < board->count; point++) {
        size_t named = plot->count;
        while (!label_board_place(board, point, write_label(points, plot, point, named)) &&
               named > 0)
            named--;
    }
}

static struct pen pen_from(struct pen pen, int column)
{
    pen_skip(&pen, column);
    return pen;
}

static const char *leader_symbol(int row, struct plot_cell point, struct label_place label)
{
    static const char *const corners[2][2] = {{"┘", "└"}, {"┐", "┌"}};
    if (row == point.row)
        return theme_is_unicode() ? "●" : "*";
    if (row != label.start.row)
        return theme_symbols()->down;
    return theme_is_unicode() ? corners[row > point.row][label.start.column > point.column] : "+";
}

static void draw_points(struct pen line, const struct plot_points *points, int row)
{
    for (size_t i = 0; i < points->board.count; i++) {
        struct plot_cell point = points->board.points[i];
        struct label_place label = points->board.labels[i];
        int label_row = label.width > 0 ? label.start.row : point.row;
        if (row < int_min(point.row, label_row) || row > int_max(point.row, label_row))
            continue;
        if (label.width > 0 && row == label_row) {
            struct pen pen = pen_from(line, int_max(label.start.column - 1, 0));
            pen_print(&pen, STYLE_STRONG, "%s%s ", label.start.column > 0 ? " " : "",
                      points->labels[i]);
        }
        struct pen pen = pen_from(line, point.column);
        pen_print(&pen, STYLE_TERM, "%s", leader_symbol(row, point, label));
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

/* `height` includes the two rows of the scales. */
static void plot_draw(struct page *page, const struct roofline_plot *plot, int height)
{
    struct axes axes =
        fit_axes(plot, int_max(page->area.width - SCALE_WIDTH - 1, 1), height - SCALE_ROWS);
    struct plot_points points;
    find_points(&points, plot, axes);
    label_points(&points, plot);
    for (int row = axes.up.cells; row-- > 0;) {
        int from_top = axes.up.cells - 1 - row;
        struct monitor_figure mark =
            figure_number(from_top % 2 ? axis_value(axes.up, row + 0.5) : NAN);
        struct pen pen = page_line(page);
        pen_print(&pen, STYLE_FAINT, "%*s %s", SCALE_WIDTH - 1, from_top ? mark.text : "Gop/s",
                  theme_symbols()->down);
        draw_roofs(pen, plot, axes, row);
        draw_points(pen, &points, row);
    }
    struct pen pen = page_line(page);
    pen_print(&pen, STYLE_FAINT, "%*s%s", SCALE_WIDTH, "", theme_is_unicode() ? "└" : "+");
    pen_repeat(&pen, STYLE_FAINT, theme_symbols()->across, pen_room(&pen));
    pen = page_line(page);
    pen_skip(&pen, SCALE_WIDTH + 1);
    draw_ticks(pen, axes.across);
}

static struct roofline_plot plot_of(const struct profile_view *view,
                                    const struct phase_summary *summary)
{
    struct roofline_plot plot = {.bandwidth = profile_bandwidth(view) * 1e-9, .lowest = INFINITY};
    for (size_t i = 0; i < summary->row_count; i++) {
        const struct kernel_row *row = &summary->rows[i];
        if (row->roof != ROOF_NONE && row->intensity > 0 && row->operations_per_second > 0) {
            uint64_t peak =
                row->floats ? view->ceilings.float_operations : view->ceilings.integer_operations;
            plot.rows[plot.count++] = row;
            plot.lowest = fmin(plot.lowest, (double)peak * 1e-9);
            plot.highest = fmax(plot.highest, (double)peak * 1e-9);
        }
    }
    return plot;
}

static const struct monitor_column columns[] = {
    {"  kernel", 13, COLUMN_TEXT}, {"roof", 4, COLUMN_NUMBER},  {"", 4, COLUMN_BAR},
    {"bound", 6, COLUMN_TEXT},     {"GB/s", 5, COLUMN_NUMBER},  {"Gop/s", 5, COLUMN_NUMBER},
    {"op/byte", 7, COLUMN_NUMBER}, {"share", 5, COLUMN_NUMBER},
};

static void fill_row(const void *data, size_t index, struct monitor_cell *cells)
{
    const struct kernel_row *row = ((const struct roofline_plot *)data)->rows[index];
    cells[0].figure = figure_of("%zu %s", index + 1, row->name);
    cells[1].figure = figure_percent(row->of_roof);
    cells[2] = (struct monitor_cell){.style = STYLE_TERM, .fraction = row->of_roof};
    cells[3].figure = figure_of("%s", profile_roof_name(row->roof));
    cells[4].figure = figure_number(row->bytes_per_second * 1e-9);
    cells[5].figure = figure_number(row->operations_per_second * 1e-9);
    cells[6].figure = figure_number(row->intensity);
    cells[7].figure = figure_percent(row->share);
}

static void draw_ceilings(struct page *page, const struct profile_view *view)
{
    struct pen pen = page_line(page);
    pen_print(&pen, STYLE_TEXT, "%s %s GB/s", view->fits_in_cache ? "cache" : "memory",
              figure_number(profile_bandwidth(view) * 1e-9).text);
    pen_item(&pen, STYLE_TEXT, "integers %s Gop/s",
             figure_number((double)view->ceilings.integer_operations * 1e-9).text);
    pen_item(&pen, STYLE_TEXT, "floats %s Gop/s",
             figure_number((double)view->ceilings.float_operations * 1e-9).text);
}

void roofline_draw(struct page *page, const struct readings *readings)
{
    const struct profile_view *view = readings->view;
    if (profile_bandwidth(view) <= 0) {
        page_note(page, "This machine's ceilings are not known yet. A chat measures them once, "
                        "while it is idle.");
        return;
    }
    struct roofline_plot plot = plot_of(view, readings_summary(readings));
    draw_ceilings(page, view);
    if (view->beats_ceilings)
        page_paragraph(page, STYLE_NOTICE, 0, "These are too low, and the next run measures anew.");
    int height = page_room(page) - (int)plot.count - 2;
    if (plot.highest > 0)
        plot_draw(page, &plot, int_min(int_max(height, PLOT_MIN_HEIGHT), PLOT_MAX_HEIGHT));
    monitor_table_draw(page, &(struct monitor_table){columns, COUNT_OF(columns), plot.count,
                                                     fill_row, &plot, .one_band = true});
    page_paragraph(page, STYLE_FAINT, 0, "Bytes are computed from tensor sizes, not measured.");
    if (view->fits_in_cache)
        page_note(page, "The weights (%s) fit in the cache, so its bandwidth is the roof.",
                  text_of_size(view->setup.weight_bytes).text);
}
