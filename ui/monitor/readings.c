#include "ui/monitor/readings.h"

#include <math.h>
#include <stdlib.h>

static const double sample_interval = 0.25;

struct readings *readings_create(const struct profile *profile, size_t thread_count)
{
    struct readings *readings = calloc(1, sizeof *readings + thread_count * sizeof(struct series));
    if (!readings)
        return NULL;
    readings->profile = profile;
    readings->thread_count = thread_count;
    readings->due = INFINITY;
    readings->start = profile_snapshot_create(profile);
    readings->previous = profile_snapshot_create(profile);
    readings->latest = profile_snapshot_create(profile);
    if (readings->start && readings->previous && readings->latest)
        return readings;
    readings_destroy(readings);
    return NULL;
}

void readings_destroy(struct readings *readings)
{
    if (!readings)
        return;
    profile_snapshot_destroy(readings->start);
    profile_snapshot_destroy(readings->previous);
    profile_snapshot_destroy(readings->latest);
    free(readings);
}

static void series_add(struct series *series, double value)
{
    series->values[series->added++ % SERIES_CAPACITY] = (float)value;
}

static int ascending(const void *left, const void *right)
{
    float a = *(const float *)left;
    float b = *(const float *)right;
    return (a > b) - (a < b);
}

/* By nearest rank; zero for no values. */
static double percentile(struct series series, size_t percent)
{
    size_t size = series_size(&series);
    qsort(series.values, size, sizeof series.values[0], ascending);
    return size > 0 ? series.values[size_divide_up(size * percent, 100) - 1] : 0;
}

static void sample_activity(struct readings *readings)
{
    struct profile_window window = {readings->previous, readings->latest};
    for (size_t thread = 0; thread < readings->thread_count; thread++) {
        double work = 0;
        double wait = 0;
        for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++) {
            struct thread_row row = profile_thread(window, phase, thread);
            work += row.work_seconds;
            wait += row.wait_seconds;
        }
        if (work + wait > 0)
            series_add(&readings->activity[thread], work / (work + wait));
    }
}

/* The profile counts a batch's tokens only when it ends, so until then the progress stands in. */
static double prefill_rate(const struct readings *readings)
{
    const struct display_status *status = &readings->status;
    const struct phase_summary *summary = &readings->summaries[PHASE_PREFILL];
    double done = status->prefilled * (double)(status->prompt_tokens - status->reused_tokens);
    return summary->seconds > 0 ? fmax(done, (double)summary->tokens) / summary->seconds : 0;
}

static void sample(struct readings *readings, double now)
{
    struct profile_snapshot *oldest = readings->previous;
    readings->previous = readings->latest;
    readings->latest = oldest;
    profile_snapshot_take(readings->latest, readings->profile);

    struct profile_window window = {readings->start, readings->latest};
    for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++)
        readings->summaries[phase] = profile_summarize(window, phase);
    /* Not the phase's time over its tokens, which would count the token that is still running. */
    size_t tokens = readings->latencies.added;
    readings->token_seconds = tokens > 0 ? readings->latency_sum / (double)tokens : 0;
    readings->phase = tokens > 0 ? PHASE_DECODE : PHASE_PREFILL;
    readings->prefill_rate = prefill_rate(readings);
    readings->latency_p99 = percentile(readings->latencies, 99);
    sample_activity(readings);
    readings->due = readings->status.activity == ACTIVITY_IDLE ? INFINITY : now + sample_interval;
}

void readings_follow(struct readings *readings, const struct display_status *status, double now)
{
    enum activity before = readings->status.activity;
    readings->status = *status;
    if (status->activity == before)
        return;
    if (before == ACTIVITY_IDLE) {
        profile_snapshot_take(readings->start, readings->profile);
        readings->latencies.added = 0;
        readings->latency_sum = 0;
    }
    sample(readings, now);
}

void readings_count_token(struct readings *readings, double latency)
{
    series_add(&readings->latencies, latency);
    readings->latency_sum += latency;
}

bool readings_refresh(struct readings *readings, double now)
{
    if (now < readings->due)
        return false;
    sample(readings, now);
    return true;
}

struct thread_reading readings_thread(const struct readings *readings, size_t thread)
{
    struct profile_window window = {readings->start, readings->latest};
    struct thread_row row = profile_thread(window, readings->phase, thread);
    double seconds = row.work_seconds + row.wait_seconds;
    return (struct thread_reading){row.cpu, seconds > 0 ? row.work_seconds / seconds : 0};
}
