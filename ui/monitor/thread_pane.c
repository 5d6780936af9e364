#include "ui/monitor/thread_pane.h"

#include <math.h>

enum {
    FIGURE_WIDTH = 11,
    ALWAYS_IN_ROWS = 4, /* so few threads keep their rows, at the kernels' cost */
};

static const double mostly_working = 0.7;

static enum style style_of(double work)
{
    return work >= mostly_working ? STYLE_WORK : STYLE_WAIT;
}

/* The rows that a grid takes, with its heading. */
static int grid_height(const struct readings *readings, int width, int cell_width)
{
    return 1 + (int)size_divide_up(readings->thread_count, (size_t)int_max(width / cell_width, 1));
}

int thread_pane_least_height(const struct readings *readings, int width)
{
    int count = (int)readings->thread_count;
    return count <= ALWAYS_IN_ROWS ? 1 + count : grid_height(readings, width, 1);
}

static bool has_run(const struct readings *readings)
{
    return readings->summaries[readings->phase].row_count > 0;
}

static void draw_rows(struct area area, const struct readings *readings)
{
    struct pen pen = pen_at(area, 0);
    pen_print(&pen, STYLE_FAINT, "thread cpu  work  wait  history");
    for (size_t thread = 0; thread < readings->thread_count; thread++) {
        struct thread_reading reading = readings_thread(readings, thread);
        const struct series *history = &readings->activity[thread];
        double work = round(reading.work * 100);
        pen = pen_at(area, 1 + (int)thread);
        pen_print(&pen, STYLE_TEXT, "%-5zu ", thread);
        if (reading.cpu < 0)
            pen_print(&pen, STYLE_FAINT, "%4s", "-");
        else
            pen_print(&pen, STYLE_TEXT, "%4d", reading.cpu);
        if (!has_run(readings))
            continue;
        pen_print(&pen, STYLE_TEXT, " %4.0f%% %4.0f%%  ", work, 100 - work);
        for (size_t age = size_min(series_size(history), (size_t)pen_room(&pen)); age-- > 0;)
            pen_level(&pen, style_of(series_at(history, age)), series_at(history, age));
    }
}

static void draw_average(struct pen *pen, const struct readings *readings)
{
    double work = round(readings->summaries[readings->phase].activity_ratio * 100);
    size_t count = readings->thread_count;
    pen_print(pen, STYLE_FAINT, "%zu thread%s", count, count == 1 ? "" : "s");
    if (has_run(readings)) {
        pen_item(pen, STYLE_TEXT, "work %.0f%%", work);
        pen_item(pen, STYLE_TEXT, "wait %.0f%%", 100 - work);
    }
}

static void draw_grid(struct area area, const struct readings *readings, int cell_width)
{
    int columns = int_max(area.width / cell_width, 1);
    for (int thread = 0; thread < (int)readings->thread_count && has_run(readings); thread++) {
        double work = readings_thread(readings, (size_t)thread).work;
        struct pen pen = pen_at(area, thread / columns);
        pen_skip(&pen, thread % columns * cell_width);
        if (cell_width == FIGURE_WIDTH)
            pen_print(&pen, STYLE_FAINT, "%3d ", thread);
        pen_level(&pen, style_of(work), work);
        if (cell_width == FIGURE_WIDTH)
            pen_print(&pen, STYLE_TEXT, "%4.0f%%", work * 100);
    }
}

void thread_pane_draw(struct area area, const struct readings *readings)
{
    if ((int)readings->thread_count < area.height) {
        draw_rows(area, readings);
        return;
    }
    bool figures = grid_height(readings, area.width, FIGURE_WIDTH) <= area.height;
    struct pen pen = pen_at(area_take_top(&area, 1), 0);
    draw_average(&pen, readings);
    draw_grid(area, readings, figures ? FIGURE_WIDTH : 1);
}

void thread_pane_draw_line(struct pen *pen, const struct readings *readings)
{
    draw_average(pen, readings);
    pen_skip(pen, 2);
    draw_grid((struct area){pen->row, pen->column, 1, pen_room(pen)}, readings, 1);
}
