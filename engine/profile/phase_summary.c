#include "engine/profile/phase_summary.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/profile/delta.h"
#include "kernels/quant/quant.h"

_Static_assert(QUANT_TYPE_LIMIT <= 64, "a zone has one bit for each format");

static const struct zone_counters *zone_at(struct profile_window window, enum profile_phase phase,
                                           size_t layer, enum profile_op op)
{
    return &window.to->tally->zones[block_zone(window.to->shape, phase, layer, op)];
}

static const struct thread_counters *thread_at(struct profile_window window, size_t thread)
{
    return tally_thread(window.to->tally, window.to->shape, thread);
}

/* A thread reports its work just before the dispatch ends, so a snapshot may fall between them. */
static double zone_work(struct profile_window window, const struct zone_counters *zone,
                        size_t thread)
{
    uint64_t elapsed = delta(window, &zone->elapsed);
    if (elapsed == 0)
        return 0;
    const counter *work = &thread_at(window, thread)->work[zone - window.to->tally->zones];
    return (double)size_min(delta(window, work), elapsed) * 1e-9;
}

static double op_work(struct profile_window window, enum profile_phase phase, enum profile_op op,
                      size_t thread)
{
    double seconds = 0;
    for (size_t layer = 0; layer < window.to->shape.layers; layer++)
        seconds += zone_work(window, zone_at(window, phase, layer, op), thread);
    return seconds;
}

struct thread_row profile_thread(struct profile_window window, enum profile_phase phase,
                                 size_t thread)
{
    const struct thread_counters *own = thread_at(window, thread);
    struct thread_row row = {
        .cpu = (int)(counter_read(&own->cpu_plus_one) & INT32_MAX) - 1,
        .node = counter_read(&own->node),
        .queued_seconds = delta_seconds(window, &own->phases[phase].queued),
        .migrations = delta(window, &own->phases[phase].migrations),
        .preemptions = delta(window, &own->phases[phase].preemptions),
    };
    for (enum profile_op op = 0; op < OP_COUNT; op++)
        row.work_seconds += op_work(window, phase, op, thread);
    double seconds = delta_seconds(window, &window.to->tally->phases[phase].elapsed);
    row.queued_seconds = fmin(row.queued_seconds, seconds);
    row.wait_seconds = fmax(seconds - row.work_seconds, 0);
    row.spin_seconds = fmin(delta_seconds(window, &own->phases[phase].spin), row.wait_seconds);
    row.sleep_seconds = row.wait_seconds - row.spin_seconds;

    double shared = 0;
    for (size_t other = 0; other < window.to->shape.threads; other++)
        shared += (double)delta(window, &thread_at(window, other)->finished_last[phase]);
    row.finished_last = ratio((double)delta(window, &own->finished_last[phase]), shared);
    return row;
}

static void name_formats(struct kernel_row *row, uint64_t formats)
{
    row->floats = 1;
    for (enum quant_type type = 0; type < QUANT_TYPE_LIMIT; type++) {
        const struct quant_format *format = formats >> type & 1 ? quant_format_of(type) : NULL;
        if (!format)
            continue;
        size_t used = strlen(row->format);
        snprintf(row->format + used, sizeof row->format - used, "%s%s", used ? "+" : "",
                 format->name);
        row->floats &= quant_is_float(format);
    }
}

static void name_kernel(struct kernel_row *row, const struct profile_setup *setup)
{
    const char *kernel = profile_op_kernel(row->op);
    if (row->op == OP_ATTENTION)
        snprintf(row->format, sizeof row->format, "%s", setup->cache_format);
    if (row->blas_seconds > row->seconds / 2) {
        snprintf(row->kernel, sizeof row->kernel, "cblas_sgemm");
    } else if (*kernel) {
        snprintf(row->kernel, sizeof row->kernel, "%.12s_%s", kernel, setup->isa);
        row->vector_bits = setup->vector_bits;
    }
}

static void spread_over_threads(struct kernel_row *row, struct profile_window window,
                                enum profile_phase phase)
{
    double threads = (double)window.to->shape.threads;
    double squares = 0;
    for (size_t thread = 0; thread < window.to->shape.threads; thread++) {
        double work = op_work(window, phase, row->op, thread);
        row->seconds += work / threads;
        row->least_seconds = thread == 0 ? work : fmin(row->least_seconds, work);
        row->most_seconds = fmax(row->most_seconds, work);
        row->threads_used += work > 0;
        squares += work * work / threads;
    }
    row->deviation_seconds = sqrt(fmax(squares - row->seconds * row->seconds, 0));
}

static struct kernel_row op_row(struct profile_window window, enum profile_phase phase,
                                enum profile_op op)
{
    struct kernel_row row = {.name = profile_op_name(op), .op = op};
    double elapsed = 0;
    double blas_elapsed = 0;
    uint64_t formats = 0;
    for (size_t layer = 0; layer < window.to->shape.layers; layer++) {
        const struct zone_counters *zone = zone_at(window, phase, layer, op);
        row.calls += delta(window, &zone->calls);
        row.items += delta(window, &zone->items);
        row.bytes += delta(window, &zone->bytes);
        row.operations += delta(window, &zone->operations);
        elapsed += delta_seconds(window, &zone->elapsed);
        blas_elapsed += delta_seconds(window, &zone->blas_elapsed);
        formats |= counter_read(&zone->formats);
    }
    if (row.calls == 0)
        return row;
    spread_over_threads(&row, window, phase);
    row.wait_seconds = fmax(elapsed - row.seconds, 0);
    row.blas_seconds = row.seconds * fmin(ratio(blas_elapsed, elapsed), 1);
    name_formats(&row, formats);
    name_kernel(&row, &window.to->setup);
    return row;
}

static int longest_first(const void *left, const void *right)
{
    double a = ((const struct kernel_row *)left)->seconds;
    double b = ((const struct kernel_row *)right)->seconds;
    return (a < b) - (a > b);
}

static double affinity_stability(struct profile_window window, enum profile_phase phase)
{
    uint64_t dispatches = 0;
    uint64_t migrations = 0;
    for (size_t thread = 0; thread < window.to->shape.threads; thread++) {
        dispatches += delta(window, &thread_at(window, thread)->phases[phase].dispatches);
        migrations += delta(window, &thread_at(window, thread)->phases[phase].migrations);
    }
    return migrations < dispatches ? 1 - (double)migrations / (double)dispatches : 0;
}

static uint64_t kept_tokens(struct profile_window window, enum profile_phase phase)
{
    const struct tally *tally = window.to->tally;
    uint64_t tokens = delta(window, &tally->phases[phase].tokens);
    if (phase != PHASE_DECODE)
        return tokens;
    tokens += delta(window, &tally->replies.accepted);
    return tokens - size_min(delta(window, &tally->replies.drafted), tokens);
}

struct phase_summary profile_summarize(struct profile_window window, enum profile_phase phase)
{
    struct phase_summary summary = {
        .tokens = kept_tokens(window, phase),
        .seconds = delta_seconds(window, &window.to->tally->phases[phase].elapsed),
        .thread_count = window.to->shape.threads,
    };
    double working = 0;
    double waiting = 0;
    double imbalance = 0;
    for (enum profile_op op = 0; op < OP_COUNT; op++) {
        struct kernel_row row = op_row(window, phase, op);
        if (row.seconds <= 0)
            continue;
        working += row.seconds;
        waiting += row.wait_seconds;
        imbalance += row.most_seconds - row.seconds;
        summary.rows[summary.row_count++] = row;
    }
    if (summary.row_count == 0)
        return summary;

    double other = fmax(summary.seconds - working - waiting, 0);
    summary.seconds = working + waiting + other;
    qsort(summary.rows, summary.row_count, sizeof summary.rows[0], longest_first);
    summary.rows[summary.row_count++] =
        (struct kernel_row){.name = PROFILE_WAIT, .op = OP_COUNT, .seconds = waiting};
    summary.rows[summary.row_count++] =
        (struct kernel_row){.name = PROFILE_OTHER, .op = OP_COUNT, .seconds = other};
    for (size_t i = 0; i < summary.row_count; i++)
        summary.rows[i].share = summary.rows[i].seconds / summary.seconds;

    summary.activity_ratio = working / summary.seconds;
    summary.average_active_threads = summary.activity_ratio * (double)summary.thread_count;
    summary.affinity_stability = affinity_stability(window, phase);
    summary.speedup_perfect_threading = summary.seconds / working;
    summary.speedup_perfect_balance = ratio(summary.seconds, summary.seconds - imbalance);
    return summary;
}

struct layer_row profile_layer(struct profile_window window, enum profile_phase phase, size_t layer)
{
    struct layer_row row = {0};
    size_t threads = window.to->shape.threads;
    for (enum profile_op op = 0; op < OP_COUNT; op++) {
        const struct zone_counters *zone = zone_at(window, phase, layer, op);
        double elapsed = delta_seconds(window, &zone->elapsed);
        for (size_t thread = 0; elapsed > 0 && thread < threads; thread++)
            row.seconds[op] += zone_work(window, zone, thread) / (double)threads;
        row.wait_seconds += fmax(elapsed - row.seconds[op], 0);
    }
    return row;
}
