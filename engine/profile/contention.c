#include "engine/profile/contention.h"

#include <math.h>

#include "engine/base/common.h"
#include "engine/profile/pressure.h"

/* Thresholds below which a cause is not reported. */
static const double MIN_QUEUED_SHARE = 0.1;
static const double MIN_WORST_QUEUED_SHARE = 0.2;
static const double MIN_QUEUED_SECONDS = 0.1;
static const double MIN_THROTTLED_SHARE = 0.05;
static const double MIN_STEAL_SHARE = 0.05;
static const double MIN_STEAL_SECONDS = 1;
static const double MIN_SAMPLED_SECONDS = 0.5;
static const double MIN_COMPETING_CPUS = 0.1;

/* Reading is slow below these shares of the reference rate. */
static const double MOST_OF_CALM_RATE = 0.85;
static const double MOST_OF_CEILING = 0.7;

/* A single-token matmul with weights of 8 bits or more reaches the memory's bandwidth, unless it is
 * so short that the dispatch overhead matters. */
static const double STREAMING_INTENSITY = 2.2;
static const double STREAMING_CALL_SECONDS = 200e-6;

struct queueing contention_queueing(const struct profile_view *view)
{
    struct queueing queueing = {0};
    for (size_t thread = 0; thread < view->setup.threads; thread++) {
        double seconds = 0;
        for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++)
            seconds += fmax(view->threads[phase][thread].queued_seconds, 0); /* may be NAN */
        double share = ratio(seconds, view->profiled_seconds);
        queueing.mean += share / (double)view->setup.threads;
        if (share > queueing.worst) {
            queueing.worst = share;
            queueing.worst_thread = thread;
        }
    }
    return queueing;
}

static double throttled_share(const struct profile_view *view)
{
    return fmin(
        ratio(view->system.throttled_seconds, view->profiled_seconds * (double)view->setup.threads),
        1);
}

double contention_throttled(const struct profile_view *view)
{
    return throttled_share(view) >= MIN_THROTTLED_SHARE ? throttled_share(view) : 0;
}

double contention_stolen(const struct profile_view *view)
{
    double share = view->system.steal_share;
    return share >= MIN_STEAL_SHARE && view->profiled_seconds >= MIN_STEAL_SECONDS ? share : 0;
}

static bool knows_other_load(const struct profile_view *view)
{
    return view->system.sampled_seconds >= MIN_SAMPLED_SECONDS;
}

/* Threads also queue behind each other, behind a quota, and behind this process's screen. One that
 * loses its CPU in the middle of an item holds up all the others, so the worst counts too. */
double contention_for_cpu(const struct profile_view *view)
{
    const struct profile_setup *setup = &view->setup;
    struct queueing queueing = contention_queueing(view);
    if (queueing.worst * view->profiled_seconds < MIN_QUEUED_SECONDS ||
        (knows_other_load(view) && view->system.other_cpus < MIN_COMPETING_CPUS))
        return 0;
    double own =
        is_oversubscribed(setup) ? 1 - (double)setup->usable_cores / (double)setup->threads : 0;
    double mean = queueing.mean - own - throttled_share(view);
    double worst = own > 0 || contention_throttled(view) > 0 ? 0 : queueing.worst;
    return mean >= MIN_QUEUED_SHARE || worst >= MIN_WORST_QUEUED_SHARE ? fmax(mean, worst) : 0;
}

bool contention_takes_cpu(const struct profile_view *view)
{
    return contention_throttled(view) + contention_stolen(view) + contention_for_cpu(view) > 0;
}

/* The best rate of the kernels that should reach the memory's bandwidth; zero if there are none. */
static double best_streaming_rate(const struct profile_view *view)
{
    const struct profile_setup *setup = &view->setup;
    if (view->fits_in_cache || setup->numa_nodes > 1 || setup->unoptimized || setup->sanitized ||
        strcmp(setup->isa, setup->best_isa) != 0)
        return 0;
    const struct phase_summary *decode = &view->phases[PHASE_DECODE];
    double best = 0;
    for (const struct kernel_row *row = decode->rows; row < kernel_rows_end(decode); row++) {
        if (profile_reads_weights(row) && row->intensity <= STREAMING_INTENSITY &&
            ratio(row->seconds, (double)row->calls) >= STREAMING_CALL_SECONDS)
            best = fmax(best, ratio((double)row->bytes, row->seconds));
    }
    return best;
}

/* A calmer part of the same run is the better reference, since it holds for any model. */
struct slow_reading contention_slow_reading(const struct profile_view *view)
{
    const struct system_summary *system = &view->system;
    uint64_t threads = view->setup.threads;
    if (!knows_other_load(view) || !pressure_others_are_busy(system->other_cpus, threads) ||
        contention_takes_cpu(view) || is_oversubscribed(&view->setup))
        return (struct slow_reading){0};
    bool was_calmer =
        system->calm_stream_rate > 0 && system->stream_rate > 0 &&
        pressure_others_are_busy(system->other_cpus - (double)system->calm_other_cpus, threads);
    struct slow_reading reading = {
        .rate = was_calmer ? system->stream_rate : best_streaming_rate(view),
        .reference = was_calmer ? system->calm_stream_rate : (double)view->ceilings.memory_bytes,
        .against_ceiling = !was_calmer,
    };
    double reached = ratio(reading.rate, reading.reference);
    if (reached > 0 && reached < (was_calmer ? MOST_OF_CALM_RATE : MOST_OF_CEILING))
        reading.lost = 1 - reached;
    return reading;
}

bool contention_shares_cores(const struct profile_view *view)
{
    const struct profile_setup *setup = &view->setup;
    return setup->smt &&
           (double)setup->threads + round(view->system.other_cpus) > (double)setup->usable_cores;
}
