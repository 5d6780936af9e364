#include "engine/profile/snapshot.h"

#include <math.h>
#include <stdlib.h>

#include "engine/profile/block.h"

/* One thread's counters in one phase. Here and below, layers are added together. */
struct thread_totals {
    uint64_t work[ROLE_COUNT];
    uint64_t spin, dispatches, migrations;
};

struct role_totals {
    uint64_t calls, items, elapsed, bytes, operations;
};

struct profile_snapshot {
    size_t thread_count;
    struct {
        uint64_t tokens, elapsed;
        struct role_totals roles[ROLE_COUNT];
    } phases[PHASE_COUNT];
    struct {
        uint64_t cpu_plus_one;
        struct thread_totals phases[PHASE_COUNT];
    } threads[];
};

/* How much a snapshot's member grew over the window. */
#define GROWTH(window, member) ((window).to->member - ((window).from ? (window).from->member : 0))
#define SECONDS(window, member) ((double)GROWTH(window, member) * 1e-9)

static size_t snapshot_size(size_t threads)
{
    const struct profile_snapshot *shape = NULL;
    return sizeof *shape + threads * sizeof shape->threads[0];
}

struct profile_snapshot *profile_snapshot_create(const struct profile *profile)
{
    size_t threads = counter_read(&profile->threads);
    struct profile_snapshot *snapshot = calloc(1, snapshot_size(threads));
    if (snapshot)
        snapshot->thread_count = threads;
    return snapshot;
}

void profile_snapshot_destroy(struct profile_snapshot *snapshot)
{
    free(snapshot);
}

static void take_thread(struct thread_totals *totals, const struct thread_counters *own,
                        size_t layers, enum profile_phase phase)
{
    *totals = (struct thread_totals){
        .spin = counter_read(&own->phases[phase].spin),
        .dispatches = counter_read(&own->phases[phase].dispatches),
        .migrations = counter_read(&own->phases[phase].migrations),
    };
    for (size_t layer = 0; layer < layers; layer++)
        for (enum profile_role role = 0; role < ROLE_COUNT; role++)
            totals->work[role] += counter_read(&own->work[block_zone(layers, phase, layer, role)]);
}

static struct role_totals take_role(const struct profile *profile, size_t layers,
                                    enum profile_phase phase, enum profile_role role)
{
    struct role_totals totals = {0};
    for (size_t layer = 0; layer < layers; layer++) {
        const struct zone_counters *zone = &profile->zones[block_zone(layers, phase, layer, role)];
        totals.calls += counter_read(&zone->calls);
        totals.items += counter_read(&zone->items);
        totals.elapsed += counter_read(&zone->elapsed);
        totals.bytes += counter_read(&zone->bytes);
        totals.operations += counter_read(&zone->operations);
    }
    return totals;
}

void profile_snapshot_take(struct profile_snapshot *snapshot, const struct profile *profile)
{
    size_t layers = counter_read(&profile->layers);
    for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++) {
        for (size_t thread = 0; thread < snapshot->thread_count; thread++) {
            const struct thread_counters *own = block_thread(profile, thread);
            snapshot->threads[thread].cpu_plus_one = counter_read(&own->cpu_plus_one);
            take_thread(&snapshot->threads[thread].phases[phase], own, layers, phase);
        }
        for (enum profile_role role = 0; role < ROLE_COUNT; role++)
            snapshot->phases[phase].roles[role] = take_role(profile, layers, phase, role);
        snapshot->phases[phase].tokens = counter_read(&profile->phases[phase].tokens);
        snapshot->phases[phase].elapsed = counter_read(&profile->phases[phase].elapsed);
    }
}

static double role_seconds(struct profile_window window, enum profile_phase phase,
                           enum profile_role role)
{
    return SECONDS(window, phases[phase].roles[role].elapsed);
}

/* A thread reports its work just before the dispatch ends, so a snapshot may fall between them. */
static double work_seconds(struct profile_window window, enum profile_phase phase,
                           enum profile_role role, size_t thread)
{
    return fmin(SECONDS(window, threads[thread].phases[phase].work[role]),
                role_seconds(window, phase, role));
}

struct thread_row profile_thread(struct profile_window window, enum profile_phase phase,
                                 size_t thread)
{
    struct thread_row row = {.cpu = (int)window.to->threads[thread].cpu_plus_one - 1};
    for (enum profile_role role = 0; role < ROLE_COUNT; role++)
        row.work_seconds += work_seconds(window, phase, role, thread);
    row.wait_seconds = fmax(SECONDS(window, phases[phase].elapsed) - row.work_seconds, 0);
    row.spin_seconds = fmin(SECONDS(window, threads[thread].phases[phase].spin), row.wait_seconds);
    row.sleep_seconds = row.wait_seconds - row.spin_seconds;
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
    for (size_t thread = 0; thread < window.to->thread_count; thread++) {
        dispatches += GROWTH(window, threads[thread].phases[phase].dispatches);
        migrations += GROWTH(window, threads[thread].phases[phase].migrations);
    }
    return migrations < dispatches ? 1 - (double)migrations / (double)dispatches : 0;
}

struct phase_summary profile_summarize(struct profile_window window, enum profile_phase phase)
{
    struct phase_summary summary = {.thread_count = window.to->thread_count};
    double threads = (double)summary.thread_count;
    double dispatched = 0;
    double working = 0;
    double imbalance = 0;
    for (enum profile_role role = 0; role < ROLE_COUNT; role++) {
        struct kernel_row row = {
            .name = profile_role_name(role),
            .calls = GROWTH(window, phases[phase].roles[role].calls),
            .items = GROWTH(window, phases[phase].roles[role].items),
            .bytes = GROWTH(window, phases[phase].roles[role].bytes),
            .operations = GROWTH(window, phases[phase].roles[role].operations),
        };
        if (row.calls == 0)
            continue;
        double busiest = 0;
        for (size_t thread = 0; thread < summary.thread_count; thread++) {
            double work = work_seconds(window, phase, role, thread);
            row.seconds += work / threads;
            busiest = fmax(busiest, work);
        }
        dispatched += role_seconds(window, phase, role);
        working += row.seconds;
        imbalance += busiest - row.seconds;
        summary.rows[summary.row_count++] = row;
    }
    if (working <= 0)
        return (struct phase_summary){.thread_count = summary.thread_count};

    summary.tokens = GROWTH(window, phases[phase].tokens);
    summary.seconds = fmax(SECONDS(window, phases[phase].elapsed), dispatched);
    qsort(summary.rows, summary.row_count, sizeof summary.rows[0], longest_first);
    summary.rows[summary.row_count++] =
        (struct kernel_row){.name = "wait", .seconds = fmax(dispatched - working, 0)};
    summary.rows[summary.row_count++] =
        (struct kernel_row){.name = "other", .seconds = summary.seconds - dispatched};
    for (size_t i = 0; i < summary.row_count; i++)
        summary.rows[i].share = summary.rows[i].seconds / summary.seconds;

    summary.activity_ratio = working / summary.seconds;
    summary.average_active_threads = summary.activity_ratio * threads;
    summary.affinity_stability = affinity_stability(window, phase);
    summary.speedup_perfect_threading = summary.seconds / working;
    summary.speedup_perfect_balance = summary.seconds / (summary.seconds - imbalance);
    return summary;
}
