/* The Threads view: one token's timeline, then how much each thread worked, how it waited, and
 * where it ran. */
#include "engine/base/text.h"
#include "ui/monitor/monitor_table.h"
#include "ui/monitor/views.h"

enum {
    MAP_LABEL_WIDTH = 4,
    MAP_GROUP = 8,    /* threads between two gaps */
    MAP_CELL_MAX = 3, /* the last of these is a gap */
    MAP_LEAST_THREADS = 9,
    LEGEND_WIDTH = 16,
};

enum {
    THREAD,
    CPU,
    NODE,
    WORK,
    SPIN,
    SLEEP,
    QUEUED,
    MOVED,
    PREEMPTED,
    LAST,
    ACTIVITY,
    COLUMNS,
};

static const struct monitor_column columns[COLUMNS] = {
    [THREAD] = {"thread", 6, COLUMN_NUMBER},      [CPU] = {"cpu", 4, COLUMN_NUMBER},
    [NODE] = {"node", 4, COLUMN_NUMBER},          [WORK] = {"work", 4, COLUMN_NUMBER},
    [SPIN] = {"spin", 4, COLUMN_NUMBER},          [SLEEP] = {"sleep", 5, COLUMN_NUMBER},
    [QUEUED] = {"queued", 6, COLUMN_NUMBER},      [MOVED] = {"moved", 5, COLUMN_NUMBER},
    [PREEMPTED] = {"preempt", 7, COLUMN_NUMBER},  [LAST] = {"last", 4, COLUMN_NUMBER},
    [ACTIVITY] = {"activity", 8, COLUMN_HISTORY},
};

static const struct thread_row *row_of(const struct readings *readings, size_t thread)
{
    return &readings->view->threads[readings->phase][thread];
}

static double share_of(const struct thread_row *row, double seconds)
{
    return ratio(seconds, row->work_seconds + row->wait_seconds);
}

static void fill_row(const void *data, size_t thread, struct monitor_cell *cells)
{
    const struct readings *readings = data;
    const struct thread_row *row = row_of(readings, thread);
    cells[THREAD].figure = figure_count((double)thread);
    cells[CPU].figure = row->cpu < 0 ? figure_of("-") : figure_count(row->cpu);
    cells[NODE].figure = row->cpu < 0 ? figure_of("-") : figure_count((double)row->node);
    cells[WORK].figure = figure_percent(share_of(row, row->work_seconds));
    cells[SPIN].figure = figure_percent(share_of(row, row->spin_seconds));
    cells[SLEEP].figure = figure_percent(share_of(row, row->sleep_seconds));
    cells[QUEUED].figure = figure_percent(fmin(share_of(row, row->queued_seconds), 1));
    cells[MOVED].figure = figure_count((double)row->migrations);
    cells[PREEMPTED].figure = figure_count((double)row->preemptions);
    cells[LAST].figure = figure_percent(row->finished_last);
    cells[ACTIVITY].history = &readings->activity[thread];
}

static void fill_brief_row(const void *data, size_t thread, struct monitor_cell *cells)
{
    const struct thread_row *row = row_of(data, thread);
    fill_row(data, thread, cells);
    cells[CPU + 1] = cells[WORK];
    cells[CPU + 2].figure = figure_percent(share_of(row, row->wait_seconds));
    cells[CPU + 3] = cells[ACTIVITY];
}

void threads_draw_average(struct pen *pen, const struct phase_summary *summary)
{
    size_t count = summary->thread_count;
    pen_print(pen, STYLE_FAINT, "%zu thread%s", count, plural(count));
    pen_item(pen, STYLE_TEXT, "work %s", figure_percent(summary->activity_ratio).text);
    pen_item(pen, STYLE_TEXT, "wait %s", figure_percent(1 - summary->activity_ratio).text);
}

static void draw_map_heading(struct pen pen, const struct phase_summary *summary)
{
    threads_draw_average(&pen, summary);
    if (pen_room(&pen) <= LEGEND_WIDTH)
        return;
    pen = pen_take_right(&pen, LEGEND_WIDTH);
    pen_print(&pen, STYLE_FAINT, "waits ");
    for (int quarter = 1; quarter <= 4; quarter++)
        pen_level(&pen, chart_work_style(quarter / 4.0), quarter / 4.0);
    pen_print(&pen, STYLE_FAINT, " works");
}

/* A power of two, so that a row is likely to be a socket or a part of one. */
static size_t threads_in_a_row(int width, int cell_width)
{
    int groups = 1;
    while (2 * groups * (MAP_GROUP * cell_width + 1) <= width - MAP_LABEL_WIDTH + 1)
        groups *= 2;
    return (size_t)groups * MAP_GROUP;
}

static void draw_map(struct page *page, const struct readings *readings, int height)
{
    size_t count = readings->view->setup.threads;
    int width = MAP_CELL_MAX;
    while (width > 1 &&
           (int)size_divide_up(count, threads_in_a_row(page->area.width, width)) >= height)
        width--;
    size_t across = threads_in_a_row(page->area.width, width);

    draw_map_heading(page_line(page), readings_summary(readings));
    for (size_t first = 0; first < count; first += across) {
        struct pen pen = page_line(page);
        pen_print(&pen, STYLE_FAINT, "%*zu", MAP_LABEL_WIDTH - 1, first);
        for (size_t thread = first; thread < size_min(first + across, count); thread++) {
            const struct thread_row *row = row_of(readings, thread);
            double work = share_of(row, row->work_seconds);
            pen_skip(&pen, thread % MAP_GROUP == 0);
            for (int cell = 0; cell < int_min(width, MAP_CELL_MAX - 1); cell++)
                pen_level(&pen, chart_work_style(work), work);
            pen_skip(&pen, width == MAP_CELL_MAX);
        }
    }
}

void threads_draw_brief(struct page *page, const struct readings *readings, int height)
{
    size_t count = readings->view->setup.threads;
    if ((int)count >= height) {
        draw_map(page, readings, height);
        return;
    }
    const struct monitor_column brief[] = {
        columns[THREAD], columns[CPU], columns[WORK], {"wait", 4, COLUMN_NUMBER}, columns[ACTIVITY],
    };
    monitor_table_draw(page, &(struct monitor_table){brief, COUNT_OF(brief), count, fill_brief_row,
                                                     readings, .one_band = true});
}

void threads_draw(struct page *page, const struct readings *readings)
{
    size_t count = readings->view->setup.threads;
    if (readings->phase == PHASE_DECODE)
        timeline_draw(page, readings, page->area.height);
    page_gap(page);
    if (count >= MAP_LEAST_THREADS) {
        draw_map(page, readings, page->area.height / 2);
        page_gap(page);
    } else {
        struct pen pen = page_line(page);
        threads_draw_average(&pen, readings_summary(readings));
    }
    monitor_table_draw(
        page, &(struct monitor_table){columns, COLUMNS, count, fill_row, readings, .marked = NULL});
    page_note(page, "Spinning and sleeping are both waiting. A queued thread was ready, but had no "
                    "CPU. moved counts changes of CPU, and last is how often it finished last.");
}
