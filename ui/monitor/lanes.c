#include "ui/monitor/lanes.h"

#include <stdio.h>

enum {
    SHARE_WIDTH = 5,
    LEAST_LABEL_WIDTH = 7,
    TICK_MIN_SPACING = 10,
    BOTH_OUTLIERS_MIN_ROWS = 4,
};

/* A layer has only one of attention, DeltaNet and convolution, so those share colours. */
static const struct {
    const char *letter;
    enum hue hue;
} marks[] = {
    [OP_TOKENIZE] = {"t", HUE_PLAIN},    [OP_RESTORE] = {"R", HUE_PLAIN},
    [OP_EMBED] = {"e", HUE_PLAIN},       [OP_NORM] = {"n", HUE_PLAIN},
    [OP_QKV] = {"q", HUE_CYAN},          [OP_ATTENTION] = {"a", HUE_YELLOW},
    [OP_ATTN_OUT] = {"o", HUE_BLUE},     [OP_DELTA_IN] = {"i", HUE_CYAN},
    [OP_DELTA_RULE] = {"u", HUE_YELLOW}, [OP_DELTA_OUT] = {"O", HUE_BLUE},
    [OP_CONV_IN] = {"I", HUE_CYAN},      [OP_CONV] = {"c", HUE_YELLOW},
    [OP_CONV_OUT] = {"C", HUE_BLUE},     [OP_ROUTER] = {"r", HUE_RED},
    [OP_FFN_GATE_UP] = {"g", HUE_GREEN}, [OP_FFN_DOWN] = {"d", HUE_MAGENTA},
    [OP_LAYER_EMBED] = {"E", HUE_RED},   [OP_LOGITS] = {"L", HUE_RED},
    [OP_SAMPLE] = {"s", HUE_YELLOW},     [OP_EMIT] = {"m", HUE_PLAIN},
    [OP_DRAFT] = {"D", HUE_CYAN},        [OP_PLAN] = {"p", HUE_PLAIN},
};

_Static_assert(COUNT_OF(marks) == OP_COUNT, "each op has a mark");

void lanes_draw_key(struct pen *pen, enum profile_op op)
{
    pen_paint(pen, marks[op].hue, true, marks[op].letter);
}

void lanes_fit(struct lanes *lanes, struct timeline_part part, int width)
{
    int digits = snprintf(NULL, 0, "%zu", part.timeline->threads - 1);
    lanes->part = part;
    lanes->label_width = int_max(digits + (int)sizeof "late ", LEAST_LABEL_WIDTH);
    lanes->cells =
        size_min((size_t)int_max(width - lanes->label_width - SHARE_WIDTH, 1), LANE_CELLS_MAX);
    timeline_assign_ops(&part, lanes->ops, lanes->cells);
}

static struct pen labelled_line(struct page *page, const struct lanes *lanes, enum style style,
                                const char *label)
{
    struct pen pen = page_line(page);
    pen_print(&pen, style, "%*s ", lanes->label_width - 1, label);
    return pen;
}

struct pen lanes_line(struct page *page, const struct lanes *lanes, const char *label)
{
    return labelled_line(page, lanes, STYLE_FAINT, label);
}

/* Each run of cells has its op's name if that fits, or else its letter. */
static void draw_kernels(struct page *page, const struct lanes *lanes)
{
    struct pen pen = lanes_line(page, lanes, "kernel");
    for (size_t first = 0, end = 0; first < lanes->cells; first = end) {
        enum profile_op op = lanes->ops[first];
        while (end < lanes->cells && lanes->ops[end] == op)
            end++;
        if (op == OP_COUNT) {
            pen_skip(&pen, (int)(end - first));
            continue;
        }
        const char *name = profile_op_name(op);
        int width = (int)(end - first);
        char text[LANE_CELLS_MAX + 1];
        if ((int)strlen(name) + 2 <= width)
            snprintf(text, sizeof text, " %-*s", width - 1, name);
        else
            snprintf(text, sizeof text, "%-*s", width, marks[op].letter);
        pen_paint(&pen, marks[op].hue, true, text);
    }
    pen_print(&pen, STYLE_FAINT, "%*s", SHARE_WIDTH, "work");
}

/* The mean of the threads from `first` up to `end`. */
static void draw_work(struct pen pen, const struct lanes *lanes, size_t first, size_t end)
{
    float cells[LANE_CELLS_MAX] = {0};
    for (size_t thread = first; pen_room(&pen) > 0 && thread < end; thread++)
        timeline_add_work(&lanes->part, thread, cells, lanes->cells);
    double total = 0;
    for (size_t cell = 0; cell < lanes->cells; cell++) {
        double work = cells[cell] / (double)(end - first);
        total += work / (double)lanes->cells;
        if (work > 0 && lanes->ops[cell] != OP_COUNT)
            pen_paint(&pen, marks[lanes->ops[cell]].hue, false, pen_level_symbol(work));
        else
            pen_write(&pen, STYLE_FAINT, span_of(chart_empty_symbol()));
    }
    pen_print(&pen, STYLE_TEXT, "%*s", SHARE_WIDTH, figure_percent(total).text);
}

static void draw_outlier(struct page *page, const struct lanes *lanes, const char *kind,
                         size_t thread)
{
    draw_work(labelled_line(page, lanes, STYLE_NOTICE, figure_of("%s %zu", kind, thread).text),
              lanes, thread, thread + 1);
}

static void draw_threads(struct page *page, const struct lanes *lanes, size_t rows)
{
    size_t threads = lanes->part.timeline->threads;
    size_t outlier_rows = threads <= rows ? 0 : rows >= BOTH_OUTLIERS_MIN_ROWS ? 2 : 1;
    size_t group = size_divide_up(threads, rows - outlier_rows);
    for (size_t first = 0; first < threads; first += group) {
        size_t end = size_min(first + group, threads);
        struct monitor_figure label =
            figure_of(end - first > 1 ? "%zu-%zu" : "%zu", first, end - 1);
        draw_work(lanes_line(page, lanes, label.text), lanes, first, end);
    }
    if (outlier_rows == 0)
        return;
    struct timeline_outliers outliers = timeline_find_outliers(&lanes->part);
    draw_outlier(page, lanes, "late", outliers.latest);
    if (outlier_rows > 1)
        draw_outlier(page, lanes, "idle", outliers.idlest);
}

/* Rounds up to 1, 2 or 5 times a power of ten. */
static double round_step(double least)
{
    double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static void draw_axis(struct page *page, const struct lanes *lanes)
{
    struct pen pen = lanes_line(page, lanes, "");
    double cell_seconds = timeline_part_seconds(&lanes->part) / (double)lanes->cells;
    if (cell_seconds <= 0)
        return;
    double step = round_step(TICK_MIN_SPACING * cell_seconds);
    double scale = step < 1e-3 ? 1e6 : step < 1 ? 1e3 : 1;
    const char *unit = step < 1e-3 ? " us" : step < 1 ? " ms" : " s";
    for (int tick = 0, left = pen.column; tick * step / cell_seconds < (double)lanes->cells;
         tick++) {
        struct monitor_figure label = figure_of("%g%s", tick * step * scale, tick > 0 ? unit : "");
        pen_skip(&pen, left + (int)(tick * step / cell_seconds) - pen.column);
        if ((int)strlen(label.text) < pen_room(&pen))
            pen_print(&pen, STYLE_FAINT, "%s%s", theme_is_unicode() ? "▏" : "|", label.text);
    }
}

void lanes_draw(struct page *page, const struct lanes *lanes, size_t rows)
{
    draw_kernels(page, lanes);
    draw_threads(page, lanes, size_max(rows, 2));
    draw_axis(page, lanes);
}
