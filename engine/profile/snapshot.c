#include "engine/profile/snapshot.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/profile/block.h"
#include "engine/profile/requests.h"
#include "kernels/quant/quant.h"

struct profile_setup profile_read_setup(const struct profile *profile)
{
    struct profile_setup setup = profile->block->setup;
#define END_TEXT(member) (setup.member[sizeof setup.member - 1] = '\0')
    END_TEXT(model);
    END_TEXT(server);
    END_TEXT(format);
    END_TEXT(cache_format);
    END_TEXT(isa);
    END_TEXT(best_isa);
    END_TEXT(drafter);
    END_TEXT(known_drafter);
    END_TEXT(cpu);
    END_TEXT(governor);
    END_TEXT(compiler);
    END_TEXT(flags);
#undef END_TEXT
    setup.threads = profile->shape.threads;
    setup.layers = profile->shape.layers - 1;
    return setup;
}

struct profile_snapshot *profile_snapshot_create(const struct profile *profile)
{
    size_t head = size_round_up(sizeof(struct profile_snapshot), CACHE_LINE);
    size_t size = head + tally_size(profile->shape);
    struct profile_snapshot *snapshot = aligned_alloc(CACHE_LINE, size);
    if (!snapshot)
        return NULL;
    memset(snapshot, 0, size);
    snapshot->shape = profile->shape;
    snapshot->setup = profile_read_setup(profile);
    snapshot->tally = (void *)((char *)snapshot + head);
    snapshot->created = counter_read(&profile->tally->clock);
    counter_write(&snapshot->tally->clock, snapshot->created);
    return snapshot;
}

void profile_snapshot_destroy(struct profile_snapshot *snapshot)
{
    free(snapshot);
}

static struct profile_ceilings read_ceilings(const struct profile *profile)
{
    struct profile_ceilings ceilings = {0};
    uint64_t words[COUNT_OF(profile->block->ceilings)];
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        words[i] = counter_read(&profile->block->ceilings[i]);
        if (words[i] == 0)
            return ceilings;
    }
    memcpy(&ceilings, words, sizeof ceilings);
    return ceilings;
}

void profile_snapshot_take(struct profile_snapshot *snapshot, const struct profile *profile)
{
    snapshot->ceilings = read_ceilings(profile);
    uint64_t tokens = atomic_load(&profile->tally->replies.later_tokens);
    counters_copy(snapshot->tokens, profile->block->tokens, sizeof snapshot->tokens);
    counters_copy(snapshot->tally, profile->tally, tally_size(profile->shape));
    counter_write(&snapshot->tally->replies.later_tokens, tokens);
    counter_write(&snapshot->tally->clock, profile_now(profile));
}

void profile_snapshot_take_reply_start(struct profile_snapshot *snapshot,
                                       const struct profile *profile)
{
    counters_copy(snapshot->tally, block_reply_start(profile), tally_size(profile->shape));
}

struct profile_state profile_state(const struct profile *profile)
{
    return (struct profile_state){
        .replies = counter_read(&profile->tally->replies.begun),
        .running = counter_read(&profile->tally->replies.running) > 0,
        .phase = counter_read(&profile->tally->phase) % PHASE_COUNT,
        .has_ceilings = read_ceilings(profile).memory_bytes > 0,
        .pauses = (counter_read(&profile->pause_edges) + 1) / 2,
        .paused = profile_is_paused(profile),
    };
}

/* `word` is in the tally of the window's end. A snapshot that was taken while the engine wrote may
 * be slightly inconsistent, so the difference is clamped at zero. */
static uint64_t delta(struct profile_window window, const counter *word)
{
    size_t offset = (size_t)((const char *)word - (const char *)window.to->tally);
    uint64_t before =
        window.from ? counter_read((const void *)((const char *)window.from->tally + offset)) : 0;
    return counter_read(word) - size_min(before, counter_read(word));
}

static double delta_seconds(struct profile_window window, const counter *word)
{
    return (double)delta(window, word) * 1e-9;
}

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

static struct layer_row layer_row(struct profile_window window, enum profile_phase phase,
                                  size_t layer)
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

struct timed_token {
    uint32_t depth;
    uint32_t microseconds;
};

enum { BAND_LEAST_TOKENS = 16 };

static int shallowest_first(const void *left, const void *right)
{
    uint32_t a = ((const struct timed_token *)left)->depth;
    uint32_t b = ((const struct timed_token *)right)->depth;
    return (a > b) - (a < b);
}

static int fastest_first(const void *left, const void *right)
{
    uint32_t a = ((const struct timed_token *)left)->microseconds;
    uint32_t b = ((const struct timed_token *)right)->microseconds;
    return (a > b) - (a < b);
}

/* Percentiles by nearest rank. It reorders the tokens, of which there is at least one. */
static struct latency latency_of(struct timed_token *tokens, size_t count)
{
    qsort(tokens, count, sizeof *tokens, fastest_first);
    struct latency latency = {
        .tokens = count,
        .least_depth = UINT64_MAX,
        .median = tokens[size_divide_up(count, 2) - 1].microseconds * 1e-6,
        .p99 = tokens[size_divide_up(count * 99, 100) - 1].microseconds * 1e-6,
    };
    for (size_t i = 0; i < count; i++) {
        latency.least_depth = size_min(latency.least_depth, tokens[i].depth);
        latency.most_depth = size_max(latency.most_depth, tokens[i].depth);
    }
    return latency;
}

static void fill_latencies(struct token_summary *summary, struct profile_window window)
{
    const counter *added = &window.to->tally->replies.later_tokens;
    size_t count = size_min(delta(window, added), PROFILE_TOKEN_RING);
    if (count == 0)
        return;
    struct timed_token tokens[PROFILE_TOKEN_RING];
    for (size_t i = 0; i < count; i++) {
        size_t place = (counter_read(added) - count + i) % PROFILE_TOKEN_RING;
        uint64_t word = counter_read(&window.to->tokens[place]);
        tokens[i] = (struct timed_token){(uint32_t)(word >> 32), (uint32_t)word};
        if (count - i <= PROFILE_RECENT_TOKENS)
            summary->recent[summary->recent_count++] = (float)tokens[i].microseconds * 1e-6F;
    }
    qsort(tokens, count, sizeof *tokens, shallowest_first);
    summary->band_count = size_min(size_max(count / BAND_LEAST_TOKENS, 1), PROFILE_DEPTH_BANDS);
    for (size_t band = 0; band < summary->band_count; band++) {
        size_t begin = count * band / summary->band_count;
        size_t end = count * (band + 1) / summary->band_count;
        summary->bands[band] = latency_of(tokens + begin, end - begin);
    }
    summary->latency = latency_of(tokens, count);
}

static enum first_token_part part_of(enum profile_op op)
{
    return op == OP_TOKENIZE  ? FIRST_TOKENIZE
           : op == OP_RESTORE ? FIRST_RESTORE
           : op == OP_SAMPLE  ? FIRST_SAMPLE
                              : FIRST_PREFILL;
}

/* The window's prefill may hold more than these replies' own, as when one was cancelled; the parts
 * are then scaled to fit. */
static void fill_first_token(struct token_summary *summary, const struct phase_summary *prefill,
                             double seconds, double replies)
{
    double *parts = summary->first_token_parts;
    double counted = 0;
    for (const struct kernel_row *row = prefill->rows; row < kernel_rows_end(prefill); row++) {
        if (row->op == OP_COUNT)
            continue;
        parts[part_of(row->op)] += row->seconds + row->wait_seconds;
        counted += row->seconds + row->wait_seconds;
    }
    parts[FIRST_REST] = fmax(seconds - counted, 0);
    summary->first_token_seconds = ratio(seconds, replies);
    for (enum first_token_part part = 0; part < FIRST_PART_COUNT; part++)
        parts[part] *= ratio(summary->first_token_seconds, fmax(seconds, counted));
}

/* The phases must have been filled in. */
static void fill_tokens(struct profile_view *view, struct profile_window window)
{
    const struct reply_counters *replies = &window.to->tally->replies;
    uint64_t first_tokens = delta(window, &replies->first_tokens);
    struct token_summary *summary = &view->tokens;
    *summary = (struct token_summary){
        .replies = delta(window, &replies->begun),
        .prompt_tokens = delta(window, &replies->prompt_tokens),
        .reused_tokens = delta(window, &replies->reused_tokens),
        .reply_tokens = first_tokens + delta(window, &replies->later_tokens),
        .drafted = delta(window, &replies->drafted),
        .accepted = delta(window, &replies->accepted),
        .cache_bytes = counter_read(&replies->cache_bytes),
    };
    double decoding = view->phases[PHASE_DECODE].seconds;
    double saved = delta_seconds(window, &replies->drafting_saved) -
                   delta_seconds(window, &replies->drafting_lost);
    if (summary->drafted > 0)
        summary->drafting_gain = ratio(fmax(decoding + saved, 0), decoding);
    fill_first_token(summary, &view->phases[PHASE_PREFILL],
                     delta_seconds(window, &replies->first_token_latency), (double)first_tokens);
    fill_latencies(summary, window);
}

/* A window that starts after the run does leaves out the idle time at its end. */
static double total_seconds(struct profile_window window)
{
    const struct tally *tally = window.to->tally;
    uint64_t began = window.from ? counter_read(&window.from->tally->clock) : window.to->created;
    bool idle = window.from && counter_read(&tally->replies.running) == 0;
    uint64_t ended = counter_read(idle ? &tally->replies.ended_at : &tally->clock);
    return ended > began ? (double)(ended - began) * 1e-9 : 0;
}

void profile_view_fill(struct profile_view *view, struct profile_window window)
{
    const struct tally *tally = window.to->tally;
    view->setup = window.to->setup;
    view->ceilings = window.to->ceilings;
    view->total_seconds = total_seconds(window);
    view->running = counter_read(&tally->replies.running) > 0;
    view->phase = counter_read(&tally->phase) % PHASE_COUNT;
    for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++) {
        view->phases[phase] = profile_summarize(window, phase);
        for (size_t thread = 0; thread < window.to->shape.threads; thread++)
            view->threads[phase][thread] = profile_thread(window, phase, thread);
        for (size_t layer = 0; layer < window.to->shape.layers; layer++)
            view->layers[phase][layer] = layer_row(window, phase, layer);
    }
    view->system = (struct system_summary){
        .throttled_seconds = delta_seconds(window, &tally->pressure[PRESSURE_THROTTLED]),
        .steal_share = ratio((double)delta(window, &tally->pressure[PRESSURE_STOLEN_TICKS]),
                             (double)delta(window, &tally->pressure[PRESSURE_BUSY_TICKS])),
        .major_faults = delta(window, &tally->pressure[PRESSURE_MAJOR_FAULTS]),
        .swap_ins = delta(window, &tally->pressure[PRESSURE_SWAP_INS]),
    };
    fill_tokens(view, window);
    profile_view_derive(view);
}

struct profile_view *profile_view_create_for(const struct profile *profile)
{
    struct profile_view *view =
        profile_view_create(profile->shape.threads, profile->shape.layers - 1);
    if (view)
        view->setup = profile_read_setup(profile);
    return view;
}

struct profile_view *profile_view_take(const struct profile *profile, enum profile_extent extent)
{
    struct profile_snapshot *from = profile_snapshot_create(profile);
    struct profile_snapshot *to = profile_snapshot_create(profile);
    struct profile_view *view = from && to ? profile_view_create_for(profile) : NULL;
    if (view) {
        if (extent == PROFILE_LAST_REPLY)
            profile_snapshot_take_reply_start(from, profile);
        profile_snapshot_take(to, profile);
        profile_view_fill(view,
                          (struct profile_window){extent == PROFILE_LAST_REPLY ? from : NULL, to});
    }
    profile_snapshot_destroy(from);
    profile_snapshot_destroy(to);
    return view;
}
