#include "app/report/charts.h"

#include <math.h>
#include <stdio.h>

#include "app/report/figures.h"
#include "app/report/svg.h"

static void widen(struct axis *axis, double value)
{
    axis->least = fmin(axis->least, pow(10, floor(log10(value))));
    axis->most = fmax(axis->most, pow(10, ceil(log10(value * 1.2))));
}

static bool is_plotted(const struct kernel_row *row)
{
    return row->intensity > 0 && row->operations_per_second > 0;
}

static void fit_roofline(struct plot *plot, const struct phase_summary *summary)
{
    for (const struct kernel_row *row = summary->rows; row < summary->rows + summary->row_count;
         row++) {
        if (is_plotted(row)) {
            widen(&plot->x, row->intensity);
            widen(&plot->y, row->operations_per_second * 1e-9);
        }
    }
}

static void draw_roof(struct document *document, const struct plot *plot, double bandwidth,
                      double peak, int colour, bool dashed)
{
    double knee = fmin(fmax(peak / bandwidth, plot->x.least), plot->x.most);
    double foot = fmin(fmax(plot->y.least / bandwidth, plot->x.least), knee);
    struct point bend = svg_place(plot, knee, fmin(peak, knee * bandwidth));
    svg_line(document, svg_place(plot, foot, fmin(peak, foot * bandwidth)), bend, colour, dashed);
    svg_line(document, bend, (struct point){svg_place(plot, plot->x.most, peak).x, bend.y}, colour,
             dashed);
}

/* A run among several has one colour. Alone, its roles have theirs, and its roofs are grey. */
static void draw_run(struct document *document, const struct plot *plot, const struct run *run,
                     int colour)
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
        for (const struct kernel_row *row = summary->rows; row < summary->rows + summary->row_count;
             row++) {
            char tip[256];
            snprintf(tip, sizeof tip, "%s, %s %s: %.3g Gop/s", run->label,
                     profile_phase_name(phase), row->name, row->operations_per_second * 1e-9);
            if (is_plotted(row))
                svg_mark(document,
                         svg_place(plot, row->intensity, row->operations_per_second * 1e-9),
                         phase == PHASE_PREFILL,
                         colour == COLOUR_GREY ? chart_op_colour(row->op) : colour, tip);
        }
    }
}

static void add_op_keys(struct document *document, const struct profile_view *view)
{
    for (enum profile_op op = 0; op < OP_COUNT; op++) {
        bool plotted = false;
        for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++) {
            const struct kernel_row *row =
                profile_find_row(&view->phases[phase], profile_op_name(op));
            plotted |= row && is_plotted(row);
        }
        if (plotted)
            svg_key(document, chart_op_colour(op), profile_op_name(op));
    }
}

void chart_roofline(struct document *document, const struct comparison *comparison)
{
    struct plot plot = {{"operations for each byte", INFINITY, 0, true, false},
                        {"Gop/s", INFINITY, 0, true, false}};
    for (const struct run *run = comparison->runs; run < runs_end(comparison); run++) {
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
        add_op_keys(document, run_view(comparison->runs));
    for (size_t i = 0; !alone && i < comparison->count; i++)
        svg_key(document, (int)i, comparison->runs[i].label);
    document_note(
        document,
        "Circles are decode and squares prefill; a parallel job shows its first rank. The "
        "solid roof is for "
        "integers and the dashed one for floats, where they were measured. Bytes are "
        "computed from the tensors' sizes.%s",
        run_view(comparison->runs)->fits_in_cache
            ? " The weights fit in the CPU's cache, whose bandwidth is the slope."
            : "");
}

static double threads_of(const struct run *run)
{
    double threads = 0;
    for (size_t rank = 0; rank < run->count; rank++)
        threads += (double)run->records[rank].view->setup.threads;
    return threads;
}

static double speed_of(const struct run *run, enum profile_phase phase)
{
    struct spread spread = figure_of_run(&figure_speed, run, (struct subject){.phase = phase});
    return spread.mean * (double)spread.count;
}

/* The first of those with the fewest threads above this many; null if there is none. */
static const struct run *run_above(const struct comparison *comparison, double threads)
{
    const struct run *found = NULL;
    for (const struct run *run = comparison->runs; run < runs_end(comparison); run++) {
        if (threads_of(run) > threads && (!found || threads_of(run) < threads_of(found)))
            found = run;
    }
    return found;
}

static void draw_scaling(struct document *document, const struct plot *plot,
                         const struct comparison *comparison, enum profile_phase phase)
{
    double base = speed_of(run_above(comparison, 0), phase);
    for (const struct run *run = comparison->runs; run < runs_end(comparison); run++) {
        struct point at = svg_place(plot, threads_of(run), ratio(speed_of(run, phase), base));
        const struct run *next = run_above(comparison, threads_of(run));
        char tip[192];
        snprintf(tip, sizeof tip, "%s: %.1f tok/s", run->label, speed_of(run, phase));
        if (next)
            svg_line(document, at,
                     svg_place(plot, threads_of(next), ratio(speed_of(next, phase), base)),
                     (int)phase, false);
        svg_mark(document, at, phase == PHASE_PREFILL, (int)phase, tip);
    }
}

void chart_scaling(struct document *document, const struct comparison *comparison)
{
    const struct run *fewest = run_above(comparison, 0);
    if (!document->html || !fewest || !run_above(comparison, threads_of(fewest)))
        return;
    struct plot plot = {{"threads", 0, 0, false, true}, {"speed-up", 0, 0, false, false}};
    for (const struct run *run = comparison->runs; run < runs_end(comparison); run++) {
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
        svg_key(document, (int)phase, profile_phase_name(phase));
    svg_key(document, COLOUR_GREY, "in proportion");
}
