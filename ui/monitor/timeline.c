/* The top of the Threads view: one recent token from end to end, and one of its layers enlarged,
 * since a whole token has more kernels than the screen has columns. */
#include <inttypes.h>

#include "ui/monitor/lanes.h"
#include "ui/monitor/monitor_table.h"
#include "ui/monitor/views.h"

enum {
    FRAME_ROWS = 7, /* two titles, lanes of kernels and axes, and the layers' numbers */
    LEAST_TOKEN_ROWS = 2,
    ROWS_AFTER_STEPS = 6, /* that the table of steps must leave for the rest of the view */
    NUMBER_MIN_SPACING = 5,
};

static void draw_token_title(struct pen pen, const struct timeline_part *whole)
{
    const struct timeline_data *data = whole->timeline->data;
    if (data->tokens > 1)
        pen_print(&pen, STYLE_STRONG, "One pass of %" PRIu64 " tokens", data->tokens);
    else
        pen_print(&pen, STYLE_STRONG, "One token");
    pen_item(&pen, STYLE_TEXT, "%s", figure_seconds(timeline_part_seconds(whole)).text);
    pen_item(&pen, STYLE_FAINT, "%zu kernels", whole->end);
    pen_item(&pen, STYLE_FAINT, "depth %" PRIu64, data->depth);
    if (whole->timeline->threads > 1) {
        struct timeline_outliers outliers = timeline_find_outliers(whole);
        pen_item(&pen, STYLE_FAINT, "thread %zu late by %s", outliers.latest,
                 figure_seconds(outliers.late_seconds).text);
    }
}

static int column_of(const struct lanes *token, size_t layer)
{
    struct timeline_part part = timeline_layer(token->part.timeline, layer);
    return (int)timeline_place(&token->part, part.span.began, token->cells);
}

static struct monitor_figure name_layer(const struct timeline *timeline, size_t layer)
{
    return layer < timeline->layers ? figure_of("%zu", layer) : figure_of("out");
}

/* Each number stands where its layer begins. Those that would crowd another are left out. */
static void draw_layer_numbers(struct page *page, const struct lanes *token, size_t zoomed)
{
    const struct timeline *timeline = token->part.timeline;
    struct pen pen = lanes_line(page, token, "layer");
    int left = pen.column, marked = column_of(token, zoomed), free_from = 0;
    for (size_t layer = 0; layer <= timeline->layers; layer++) {
        int column = column_of(token, layer);
        bool crowds =
            column < free_from || (layer < zoomed && column + NUMBER_MIN_SPACING > marked);
        if (crowds && layer != zoomed)
            continue;
        pen_skip(&pen, left + column - pen.column);
        if (layer == zoomed)
            pen_print(&pen, STYLE_STRONG, "%s%s", theme_is_unicode() ? "▼" : "v",
                      name_layer(timeline, layer).text);
        else
            pen_print(&pen, STYLE_FAINT, "%s", name_layer(timeline, layer).text);
        free_from = column + NUMBER_MIN_SPACING;
    }
}

static void draw_layer_title(struct pen pen, const struct readings *readings,
                             const struct timeline_part *part, size_t layer)
{
    const struct timeline *timeline = part->timeline;
    if (layer < timeline->layers)
        pen_print(&pen, STYLE_STRONG, "Layer %zu%s", layer,
                  readings->choices.zoom == 0 ? ", the slowest" : "");
    else
        pen_print(&pen, STYLE_STRONG, "The output");
    pen_item(&pen, STYLE_TEXT, "%s", figure_seconds(timeline_part_seconds(part)).text);
    pen_item(
        &pen, STYLE_FAINT, "from %s",
        figure_seconds(timeline_seconds(part->span.began - timeline->data->steps[0].span.began))
            .text);
}

/* Starts a new line unless this one has room for `width` more cells. */
static void make_room(struct page *page, struct pen *pen, int *used, size_t width)
{
    if (*used > 0 && *used + (int)width > page->area.width) {
        *pen = page_line(page);
        *used = 0;
    }
    *used += (int)width + 2;
}

/* It lists every op of the token, so that it stays the same from one token to the next. */
static void draw_legend(struct page *page, const struct timeline_data *data)
{
    bool ran[OP_COUNT] = {0};
    for (size_t i = 0; i < data->step_count; i++)
        ran[data->steps[i].op] = true;
    struct pen pen = page_line(page);
    int used = 0;
    for (enum profile_op op = 0; op < OP_COUNT; op++) {
        if (!ran[op])
            continue;
        make_room(page, &pen, &used, strlen(profile_op_name(op)) + 2);
        lanes_draw_key(&pen, op);
        pen_print(&pen, STYLE_FAINT, " %s  ", profile_op_name(op));
    }
    make_room(page, &pen, &used, strlen("# works  # partly  . waits"));
    pen_print(&pen, STYLE_FAINT, "%s works  %s partly  %s waits", pen_level_symbol(1),
              pen_level_symbol(0.4), theme_is_unicode() ? chart_empty_symbol() : "else");
}

enum { KERNEL, START, TIME, ITEMS, THREADS, WORK, LAST, COLUMNS };

static const struct monitor_column columns[COLUMNS] = {
    [KERNEL] = {"kernel", 11, COLUMN_TEXT},    [START] = {"start", 7, COLUMN_NUMBER},
    [TIME] = {"time", 7, COLUMN_NUMBER},       [ITEMS] = {"items", 5, COLUMN_NUMBER},
    [THREADS] = {"threads", 7, COLUMN_NUMBER}, [WORK] = {"work", 4, COLUMN_NUMBER},
    [LAST] = {"last", 4, COLUMN_NUMBER},
};

static void fill_step(const void *data, size_t row, struct monitor_cell *cells)
{
    const struct timeline_part *layer = data;
    const struct timeline *timeline = layer->timeline;
    const struct timeline_step *step = &timeline->data->steps[layer->first + row];
    const struct timeline_part part =
        timeline_steps(timeline, layer->first + row, layer->first + row + 1);
    double working = 0, work = 0;
    for (size_t thread = 0; thread < timeline->threads; thread++) {
        float share = 0;
        timeline_add_work(&part, thread, &share, 1);
        working += share > 0;
        work += share;
    }
    cells[KERNEL].figure = figure_of("%s", profile_op_name(step->op));
    cells[START].figure =
        row > 0 ? figure_seconds(timeline_seconds(step->span.began - layer->span.began))
                : figure_of("0");
    cells[TIME].figure = figure_seconds(timeline_part_seconds(&part));
    cells[ITEMS].figure = figure_count(step->items);
    cells[THREADS].figure = figure_count(working);
    cells[WORK].figure = figure_percent(work / (double)timeline->threads);
    if (working > 1)
        cells[LAST].figure = figure_count((double)timeline_find_outliers(&part).latest);
}

/* The layer is where single threads can be told apart, so it gets their lanes first. */
static size_t layer_rows_of(size_t rows, size_t threads)
{
    return threads + LEAST_TOKEN_ROWS <= rows ? threads : size_divide_up(rows, 2);
}

void timeline_draw(struct page *page, const struct readings *readings, int height)
{
    const struct timeline *timeline = readings->timeline;
    if (timeline->data->step_count == 0)
        return;
    struct page legend = {.area.width = page->area.width};
    draw_legend(&legend, timeline->data);
    size_t rows = (size_t)int_max(height - FRAME_ROWS - legend.lines, 0);
    size_t layer_rows = layer_rows_of(rows, timeline->threads);
    size_t zoomed = readings_zoomed_layer(readings, &readings->choices);

    struct lanes lanes;
    lanes_fit(&lanes, timeline_steps(timeline, 0, timeline->data->step_count), page->area.width);
    draw_token_title(page_line(page), &lanes.part);
    draw_layer_numbers(page, &lanes, zoomed);
    lanes_draw(page, &lanes, rows - layer_rows);

    bool roomy = rows >= 2 * timeline->threads + ROWS_AFTER_STEPS;
    if (roomy)
        page_gap(page);
    lanes_fit(&lanes, timeline_layer(timeline, zoomed), page->area.width);
    draw_layer_title(page_line(page), readings, &lanes.part, zoomed);
    lanes_draw(page, &lanes, layer_rows);
    draw_legend(page, timeline->data);

    size_t steps = lanes.part.end - lanes.part.first;
    if ((size_t)page_room(page) >= steps + 2 + ROWS_AFTER_STEPS) {
        page_gap(page);
        monitor_table_draw(page, &(struct monitor_table){columns, COLUMNS, steps, fill_step,
                                                         &lanes.part, .one_band = true});
    }
}
