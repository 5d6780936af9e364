/* Each kernel against the machine's ceilings. */
#include "engine/base/text.h"
#include "ui/monitor/monitor_table.h"
#include "ui/monitor/plot.h"
#include "ui/monitor/views.h"

enum {
    PLOT_MIN_HEIGHT = 7,
    PLOT_MAX_HEIGHT = 24,
};

/* The kernels that have a roof, in the order of their numbers. */
struct roofed {
    const struct kernel_row *rows[PROFILE_ROW_MAX];
    size_t count;
};

static struct roofed find_roofed(const struct phase_summary *summary)
{
    struct roofed roofed = {.count = 0};
    for (const struct kernel_row *row = summary->rows; row < summary->rows + summary->row_count;
         row++)
        if (row->roof != ROOF_NONE && row->intensity > 0 && row->operations_per_second > 0)
            roofed.rows[roofed.count++] = row;
    return roofed;
}

static void draw_plot(struct page *page, const struct readings *readings, int height)
{
    const struct profile_view *view = readings->view;
    struct roofed roofed = find_roofed(readings_summary(readings));
    struct plot_point points[PROFILE_ROW_MAX];
    struct roofline_plot plot = {profile_bandwidth(view) * 1e-9, INFINITY, 0, points, roofed.count};
    for (size_t i = 0; i < roofed.count; i++) {
        const struct kernel_row *row = roofed.rows[i];
        uint64_t peak =
            row->floats ? view->ceilings.float_operations : view->ceilings.integer_operations;
        points[i] = (struct plot_point){row->intensity, row->operations_per_second * 1e-9};
        plot.lowest = fmin(plot.lowest, (double)peak * 1e-9);
        plot.highest = fmax(plot.highest, (double)peak * 1e-9);
    }
    if (plot.highest > 0)
        plot_draw(page, &plot, int_min(int_max(height, PLOT_MIN_HEIGHT), PLOT_MAX_HEIGHT));
}

static const struct monitor_column columns[] = {
    {"  kernel", 13, COLUMN_TEXT}, {"roof", 4, COLUMN_NUMBER},  {"", 4, COLUMN_BAR},
    {"bound", 6, COLUMN_TEXT},     {"GB/s", 5, COLUMN_NUMBER},  {"Gop/s", 5, COLUMN_NUMBER},
    {"op/byte", 7, COLUMN_NUMBER}, {"share", 5, COLUMN_NUMBER},
};

static void fill_row(const void *data, size_t index, struct monitor_cell *cells)
{
    const struct kernel_row *row = ((const struct roofed *)data)->rows[index];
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
    struct roofed roofed = find_roofed(readings_summary(readings));
    draw_ceilings(page, view);
    if (view->beats_ceilings)
        page_paragraph(page, STYLE_NOTICE, 0, "These are too low, and the next run measures anew.");
    draw_plot(page, readings, page_room(page) - (int)roofed.count - 2);
    monitor_table_draw(page, &(struct monitor_table){columns, COUNT_OF(columns), roofed.count,
                                                     fill_row, &roofed, .one_band = true});
    page_paragraph(page, STYLE_FAINT, 0, "Bytes are computed from tensor sizes, not measured.");
    if (view->fits_in_cache)
        page_note(page, "The weights (%s) fit in the cache, so its bandwidth is the roof.",
                  text_of_size(view->setup.weight_bytes).text);
}
