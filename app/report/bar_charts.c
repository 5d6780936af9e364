#include "app/report/charts.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "app/report/figures.h"
#include "app/report/svg.h"

static const double BARS_LEFT = 190;
static const double BARS_WIDTH = 580;
static const double ROW_HEIGHT = 20;
static const size_t MOST_THREAD_BARS = 32; /* beyond it, a process's threads share one row */

static void draw_label(struct document *document, size_t row, const char *label)
{
    svg_text(document, (struct point){BARS_LEFT - 8, ((double)row + 0.5) * ROW_HEIGHT}, "end",
             label);
}

/* `*filled` and `share` are of the full width. */
static void draw_segment(struct document *document, size_t row, double *filled, double share,
                         int colour, const char *tip)
{
    share = fmin(share, 1 - *filled);
    svg_box(document,
            (struct point){BARS_LEFT + *filled * BARS_WIDTH, (double)row * ROW_HEIGHT + 2},
            (struct point){share * BARS_WIDTH, ROW_HEIGHT - 4}, colour, tip);
    *filled += share;
}

static void draw_value(struct document *document, size_t row, double filled, const char *text)
{
    svg_text(document,
             (struct point){BARS_LEFT + filled * BARS_WIDTH + 6, ((double)row + 0.5) * ROW_HEIGHT},
             "start", text);
}

static int colour_of(const char *kernel)
{
    for (enum profile_op op = 0; op < OP_COUNT; op++)
        if (strcmp(kernel, profile_op_name(op)) == 0)
            return chart_op_colour(op);
    return strcmp(kernel, PROFILE_WAIT) == 0 ? COLOUR_GREY : COLOUR_FAINT;
}

static double time_of(const struct run *run, enum profile_phase phase, const char *const *kernels,
                      size_t count)
{
    double seconds = 0;
    for (size_t i = 0; i < count; i++)
        seconds +=
            figure_of_run(&figure_kernel_time, run, (struct subject){phase, kernels[i], 0}).mean;
    return seconds;
}

/* One run has a bar for each kernel. Several have one bar each, in which the kernels are stacked.
 */
void chart_kernels(struct document *document, const struct comparison *comparison,
                   enum profile_phase phase)
{
    if (!document->html)
        return;
    const char *kernels[PROFILE_ROW_MAX];
    size_t count = comparison_kernels(comparison, phase, kernels);
    bool stacked = comparison->count > 1;
    size_t rows = stacked ? comparison->count : count;
    size_t segments = stacked ? count : 1;
    double longest = 0;
    for (size_t row = 0; row < rows; row++)
        longest = fmax(longest, time_of(&comparison->runs[stacked ? row : 0], phase,
                                        &kernels[stacked ? 0 : row], segments));

    svg_begin(document, "Time by kernel, for each token", (double)rows * ROW_HEIGHT);
    for (size_t row = 0; row < rows; row++) {
        const struct run *run = &comparison->runs[stacked ? row : 0];
        const char *const *own = &kernels[stacked ? 0 : row];
        double filled = 0;
        draw_label(document, row, stacked ? run->label : *own);
        for (size_t i = 0; i < segments; i++)
            draw_segment(document, row, &filled, ratio(time_of(run, phase, own + i, 1), longest),
                         colour_of(own[i]), own[i]);
        draw_value(document, row, filled,
                   figure_format(STYLE_MILLISECONDS, time_of(run, phase, own, segments)).text);
    }
    svg_end(document);
    for (size_t i = 0; stacked && i < count; i++)
        svg_key(document, colour_of(kernels[i]), kernels[i]);
}

static const struct {
    const char *name;
    int colour;
} states[] = {{"work", 2}, {"spin", 1}, {"sleep", COLOUR_FAINT}};

static void state_shares(const struct profile_view *view, enum profile_phase phase, size_t thread,
                         double shares[COUNT_OF(states)])
{
    const struct thread_row *row = &view->threads[phase][thread];
    shares[0] = fmin(ratio(row->work_seconds, view->phases[phase].seconds), 1);
    shares[1] = fmin(ratio(row->spin_seconds, view->phases[phase].seconds), 1 - shares[0]);
    shares[2] = 1 - shares[0] - shares[1];
}

static void draw_thread_bars(struct document *document, const struct profile_view *view,
                             enum profile_phase phase)
{
    for (size_t thread = 0; thread < view->setup.threads; thread++) {
        double shares[COUNT_OF(states)];
        double filled = 0;
        char label[32];
        snprintf(label, sizeof label, "thread %zu", thread);
        state_shares(view, phase, thread, shares);
        draw_label(document, thread, label);
        for (size_t i = 0; i < COUNT_OF(states); i++)
            draw_segment(document, thread, &filled, shares[i], states[i].colour, states[i].name);
        draw_value(document, thread, 1, figure_format(STYLE_PERCENT, shares[0]).text);
    }
}

/* Two rows high, with an upright bar for each thread. */
static void draw_thread_columns(struct document *document, const struct profile_view *view,
                                enum profile_phase phase, size_t row, const char *label)
{
    const double height = 2 * ROW_HEIGHT - 6;
    double width = ratio(BARS_WIDTH, (double)view->setup.threads);
    draw_label(document, row, label);
    draw_value(document, row, 1,
               figure_format(STYLE_PERCENT, view->phases[phase].activity_ratio).text);
    for (size_t thread = 0; thread < view->setup.threads; thread++) {
        double shares[COUNT_OF(states)];
        state_shares(view, phase, thread, shares);
        struct point corner = {BARS_LEFT + (double)thread * width,
                               (double)row * ROW_HEIGHT + 2 + height};
        for (size_t i = 0; i < COUNT_OF(states); i++) {
            char tip[48];
            snprintf(tip, sizeof tip, "thread %zu: %s %.0f%%", thread, states[i].name,
                     shares[i] * 100);
            corner.y -= shares[i] * height;
            svg_box(document, corner,
                    (struct point){width - fmin(width / 5, 4), shares[i] * height},
                    states[i].colour, tip);
        }
    }
}

void chart_threads(struct document *document, const struct comparison *comparison,
                   enum profile_phase phase)
{
    if (!document->html)
        return;
    size_t processes = 0;
    for (const struct run *run = comparison->runs; run < runs_end(comparison); run++)
        processes += run->count;
    const struct profile_view *first = run_view(comparison->runs);
    bool bars = processes == 1 && first->setup.threads <= MOST_THREAD_BARS;
    svg_begin(document, "Thread activity",
              (double)(bars ? first->setup.threads : 2 * processes) * ROW_HEIGHT);
    if (bars)
        draw_thread_bars(document, first, phase);
    size_t row = 0;
    for (const struct run *run = comparison->runs; run < runs_end(comparison); run++) {
        for (size_t i = 0; !bars && i < run->count; i++, row += 2) {
            char label[sizeof run->label + 32];
            snprintf(label, sizeof label, "%s, rank %" PRIu64, run->label,
                     run->records[i].origin.rank);
            draw_thread_columns(document, run->records[i].view, phase, row,
                                run->count > 1 ? label : run->label);
        }
    }
    svg_end(document);
    for (size_t i = 0; i < COUNT_OF(states); i++)
        svg_key(document, states[i].colour, states[i].name);
}
