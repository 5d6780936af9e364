#include "app/report/charts.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "app/report/figures.h"
#include "app/report/svg.h"

static const double BARS_LEFT = 190;
static const double BARS_WIDTH = 580;
static const double ROW_HEIGHT = 20;
static const size_t THREAD_BARS_MAX = 32; /* beyond it, a process's threads share one row */

static void draw_label(struct document *document, size_t row, const char *label)
{
    svg_text(document, (struct point){BARS_LEFT - 8, ((double)row + 0.5) * ROW_HEIGHT}, "end",
             label);
}

/* `*filled` and `share` are fractions of the full width. */
static void draw_segment(struct document *document, size_t row, double *filled, double share,
                         int colour, const char *tooltip)
{
    share = fmin(share, 1 - *filled);
    svg_box(document,
            (struct point){BARS_LEFT + *filled * BARS_WIDTH, (double)row * ROW_HEIGHT + 2},
            (struct point){share * BARS_WIDTH, ROW_HEIGHT - 4}, colour, tooltip);
    *filled += share;
}

static void draw_value(struct document *document, size_t row, double filled, const char *text)
{
    svg_text(document,
             (struct point){BARS_LEFT + filled * BARS_WIDTH + 6, ((double)row + 0.5) * ROW_HEIGHT},
             "start", text);
}

/* The ops that take most of the time get the colours that are easiest to tell apart. Ops that never
 * occur in the same model may share a colour. */
static int op_colour(enum profile_op op)
{
    static const int colours[OP_COUNT] = {
        [OP_QKV] = 0,         [OP_ATTENTION] = 1,   [OP_ATTN_OUT] = 2,   [OP_ROUTER] = 3,
        [OP_FFN_GATE_UP] = 4, [OP_FFN_DOWN] = 5,    [OP_LOGITS] = 6,     [OP_DELTA_IN] = 7,
        [OP_CONV_IN] = 7,     [OP_LAYER_EMBED] = 7, [OP_DELTA_RULE] = 8, [OP_CONV] = 8,
        [OP_DELTA_OUT] = 9,   [OP_CONV_OUT] = 9,    [OP_DRAFT] = 10,     [OP_NORM] = 11,
        [OP_SAMPLE] = 12,     [OP_EMBED] = 13,      [OP_EMIT] = 14,      [OP_TOKENIZE] = 15,
        [OP_RESTORE] = 16,
    };
    return colours[op];
}

static int colour_of(const char *kernel)
{
    for (enum profile_op op = 0; op < OP_COUNT; op++)
        if (strcmp(kernel, profile_op_name(op)) == 0)
            return op_colour(op);
    return strcmp(kernel, PROFILE_WAIT) == 0 ? COLOUR_GREY : COLOUR_FAINT;
}

static double time_of(const struct report_run *run, enum profile_phase phase,
                      const char *const *kernels, size_t count)
{
    double seconds = 0;
    for (size_t i = 0; i < count; i++)
        seconds +=
            figure_of_run(&figure_kernel_time, run, (struct subject){phase, kernels[i], 0}).mean;
    return seconds;
}

/* One run has a bar for each kernel. Several have one bar each, with the kernels stacked. */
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
        const struct report_run *run = &comparison->runs[stacked ? row : 0];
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
        svg_legend_item(document, colour_of(kernels[i]), kernels[i]);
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
    double spin_seconds = isnan(row->spin_seconds) ? 0 : row->spin_seconds;
    shares[1] = fmin(ratio(spin_seconds, view->phases[phase].seconds), 1 - shares[0]);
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

/* Two rows high, with a vertical bar for each thread. */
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
            char tooltip[48];
            snprintf(tooltip, sizeof tooltip, "thread %zu: %s %.0f%%", thread, states[i].name,
                     shares[i] * 100);
            corner.y -= shares[i] * height;
            svg_box(document, corner,
                    (struct point){width - fmin(width / 5, 4), shares[i] * height},
                    states[i].colour, tooltip);
        }
    }
}

void chart_threads(struct document *document, const struct comparison *comparison,
                   enum profile_phase phase)
{
    if (!document->html)
        return;
    size_t processes = 0;
    for (const struct report_run *run = comparison->runs; run < runs_end(comparison); run++)
        processes += run->count;
    const struct profile_view *first = run_view(comparison->runs);
    bool bars = processes == 1 && first->setup.threads <= THREAD_BARS_MAX;
    svg_begin(document, "Thread activity",
              (double)(bars ? first->setup.threads : 2 * processes) * ROW_HEIGHT);
    if (bars)
        draw_thread_bars(document, first, phase);
    size_t row = 0;
    for (const struct report_run *run = comparison->runs; run < runs_end(comparison); run++) {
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
        svg_legend_item(document, states[i].colour, states[i].name);
}

static void widen(struct svg_axis *axis, double value)
{
    axis->least = fmin(axis->least, pow(10, floor(log10(value))));
    axis->most = fmax(axis->most, pow(10, ceil(log10(value * 1.2))));
}

static bool is_plotted(const struct kernel_row *row)
{
    return row->intensity > 0 && row->operations_per_second > 0;
}

static void fit_roofline(struct svg_plot *plot, const struct phase_summary *summary)
{
    for (const struct kernel_row *row = summary->rows; row < kernel_rows_end(summary); row++) {
        if (is_plotted(row)) {
            widen(&plot->x, row->intensity);
            widen(&plot->y, row->operations_per_second * 1e-9);
        }
    }
}

static void draw_roof(struct document *document, const struct svg_plot *plot, double bandwidth,
                      double peak, int colour, bool dashed)
{
    double knee = fmin(fmax(peak / bandwidth, plot->x.least), plot->x.most);
    double foot = fmin(fmax(plot->y.least / bandwidth, plot->x.least), knee);
    struct point bend = svg_place(plot, knee, fmin(peak, knee * bandwidth));
    svg_line(document, svg_place(plot, foot, fmin(peak, foot * bandwidth)), bend, colour, dashed);
    svg_line(document, bend, (struct point){svg_place(plot, plot->x.most, peak).x, bend.y}, colour,
             dashed);
}

/* Among several runs, each has one colour. A single run has grey roofs and a colour for each op. */
static void draw_run(struct document *document, const struct svg_plot *plot,
                     const struct report_run *run, int colour)
{
    const struct profile_view *view = run_view(run);
    double bandwidth = profile_bandwidth(view) * 1e-9;
    if (bandwidth > 0) {
        draw_roof(document, plot, bandwidth, (double)view->ceilings.integer_operations * 1e-9,
                  colour, false);
        draw_roof(document, plot, bandwidth, (double)view->ceilings.float_operations * 1e-9, colour,
                  true);
    }
    for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++) {
        const struct phase_summary *summary = &view->phases[phase];
        for (const struct kernel_row *row = summary->rows; row < kernel_rows_end(summary); row++) {
            char tooltip[256];
            snprintf(tooltip, sizeof tooltip, "%s, %s %s: %.3g Gop/s", run->label,
                     profile_phase_name(phase), row->name, row->operations_per_second * 1e-9);
            if (is_plotted(row))
                svg_mark(document,
                         svg_place(plot, row->intensity, row->operations_per_second * 1e-9),
                         phase == PHASE_PREFILL,
                         colour == COLOUR_GREY ? op_colour(row->op) : colour, tooltip);
        }
    }
}

static void add_op_legend(struct document *document, const struct profile_view *view)
{
    for (enum profile_op op = 0; op < OP_COUNT; op++) {
        bool plotted = false;
        for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++) {
            const struct kernel_row *row =
                profile_find_row(&view->phases[phase], profile_op_name(op));
            plotted |= row && is_plotted(row);
        }
        if (plotted)
            svg_legend_item(document, op_colour(op), profile_op_name(op));
    }
}

void chart_roofline(struct document *document, const struct comparison *comparison)
{
    struct svg_plot plot = {{"operations for each byte", INFINITY, 0, true, false},
                            {"Gop/s", INFINITY, 0, true, false}};
    for (const struct report_run *run = comparison->runs; run < runs_end(comparison); run++) {
        for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++)
            fit_roofline(&plot, &run_view(run)->phases[phase]);
        if (run_view(run)->ceilings.integer_operations > 0)
            widen(&plot.y, (double)run_view(run)->ceilings.integer_operations * 1e-9);
    }
    if (!document->html || plot.x.most == 0)
        return;
    bool alone = comparison->count == 1;
    document_heading(document, "Roofline");
    svg_begin_plot(document, "Roofline", &plot);
    for (size_t i = 0; i < comparison->count; i++)
        draw_run(document, &plot, &comparison->runs[i], alone ? COLOUR_GREY : (int)i);
    svg_end(document);
    if (alone)
        add_op_legend(document, run_view(comparison->runs));
    for (size_t i = 0; !alone && i < comparison->count; i++)
        svg_legend_item(document, (int)i, comparison->runs[i].label);
    document_note(
        document,
        "Circles are decode and squares prefill; a parallel job shows its first rank. The solid "
        "roof is for integers and the dashed one for floats, where they were measured. Bytes are "
        "computed from the tensors' sizes.%s",
        run_view(comparison->runs)->fits_in_cache
            ? " The weights fit in the CPU's cache, whose bandwidth is the slope."
            : "");
}

static double threads_of(const struct report_run *run)
{
    double threads = 0;
    for (size_t rank = 0; rank < run->count; rank++)
        threads += (double)run->records[rank].view->setup.threads;
    return threads;
}

static double speed_of(const struct report_run *run, enum profile_phase phase)
{
    struct sample_moments spread =
        figure_of_run(&figure_speed, run, (struct subject){.phase = phase});
    return spread.mean * (double)spread.count;
}

/* The run with the next higher thread count; null if there is none. */
static const struct report_run *run_above(const struct comparison *comparison, double threads)
{
    const struct report_run *found = NULL;
    for (const struct report_run *run = comparison->runs; run < runs_end(comparison); run++) {
        if (threads_of(run) > threads && (!found || threads_of(run) < threads_of(found)))
            found = run;
    }
    return found;
}

static void draw_scaling(struct document *document, const struct svg_plot *plot,
                         const struct comparison *comparison, enum profile_phase phase)
{
    double base = speed_of(run_above(comparison, 0), phase);
    for (const struct report_run *run = comparison->runs; run < runs_end(comparison); run++) {
        struct point at = svg_place(plot, threads_of(run), ratio(speed_of(run, phase), base));
        const struct report_run *next = run_above(comparison, threads_of(run));
        char tooltip[192];
        snprintf(tooltip, sizeof tooltip, "%s: %.1f tok/s", run->label, speed_of(run, phase));
        if (next)
            svg_line(document, at,
                     svg_place(plot, threads_of(next), ratio(speed_of(next, phase), base)),
                     (int)phase, false);
        svg_mark(document, at, phase == PHASE_PREFILL, (int)phase, tooltip);
    }
}

void chart_scaling(struct document *document, const struct comparison *comparison)
{
    const struct report_run *fewest = run_above(comparison, 0);
    if (!document->html || !fewest || !run_above(comparison, threads_of(fewest)))
        return;
    struct svg_plot plot = {{"threads", 0, 0, false, true}, {"speed-up", 0, 0, false, false}};
    for (const struct report_run *run = comparison->runs; run < runs_end(comparison); run++) {
        plot.x.most = fmax(plot.x.most, threads_of(run));
        for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++)
            plot.y.most = fmax(plot.y.most, ratio(speed_of(run, phase), speed_of(fewest, phase)));
    }
    double ideal = plot.x.most / threads_of(fewest);
    plot.y.most = fmax(plot.y.most, ideal);
    document_heading(document, "Scaling");
    svg_begin_plot(document, "Scaling", &plot);
    svg_line(document, svg_place(&plot, 0, 0), svg_place(&plot, plot.x.most, ideal), COLOUR_GREY,
             true);
    for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++)
        draw_scaling(document, &plot, comparison, phase);
    svg_end(document);
    for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++)
        svg_legend_item(document, (int)phase, profile_phase_name(phase));
    svg_legend_item(document, COLOUR_GREY, "in proportion");
}
