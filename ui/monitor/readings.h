/* What the monitor shows: the running reply, or else the last one. Sampling is kept apart from
 * drawing, and stops while the engine is idle. Times are in seconds. */
#pragma once

#include "engine/profile/snapshot.h"
#include "ui/display.h"

enum {
    SERIES_CAPACITY = 256
};

/* The latest values of a measure. */
struct series {
    float values[SERIES_CAPACITY];
    size_t added;
};

static inline size_t series_size(const struct series *series)
{
    return size_min(series->added, SERIES_CAPACITY);
}

/* Age zero is the newest. */
static inline float series_at(const struct series *series, size_t age)
{
    return series->values[(series->added - 1 - age) % SERIES_CAPACITY];
}

struct readings {
    const struct profile *profile;
    struct profile_snapshot *start, *previous, *latest;
    struct display_status status;
    double due; /* of the next sample; infinite while idle */

    enum profile_phase phase; /* the last one that ran */
    struct phase_summary summaries[PHASE_COUNT];
    double prefill_rate;     /* tokens a second; zero until it is known */
    struct series latencies; /* between tokens */
    double latency_sum, latency_p99;
    double token_seconds; /* the mean latency; zero until it is known */
    size_t thread_count;
    struct series activity[]; /* for each thread, the share of each sample that it worked */
};

/* Null when memory runs out. */
struct readings *readings_create(const struct profile *profile, size_t thread_count);
void readings_destroy(struct readings *readings);

/* Starts afresh when a reply begins, which must be told before the engine is asked for it. */
void readings_follow(struct readings *readings, const struct display_status *status, double now);
void readings_count_token(struct readings *readings, double latency);

/* Takes a sample if one is due, and says whether it did. */
bool readings_refresh(struct readings *readings, double now);

struct thread_reading {
    int cpu;     /* -1 if it has not worked yet */
    double work; /* its share of the phase's time; it waited for the rest */
};

struct thread_reading readings_thread(const struct readings *readings, size_t thread);
