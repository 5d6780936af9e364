/* The readers' side of the profile: copies of the live counters, and what the time between two of
 * them was spent on. Any thread may read while the engine runs. Times are in seconds. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "engine/profile/zones.h"

struct profile;
struct profile_snapshot;

/* A snapshot of zeros, sized for this profile. Null when memory runs out. */
struct profile_snapshot *profile_snapshot_create(const struct profile *profile);
void profile_snapshot_destroy(struct profile_snapshot *snapshot);
void profile_snapshot_take(struct profile_snapshot *snapshot, const struct profile *profile);

/* What happened between two snapshots. A null `from` is the start of the run. */
struct profile_window {
    const struct profile_snapshot *from;
    const struct profile_snapshot *to;
};

struct kernel_row {
    const char *name;
    double seconds; /* its work, averaged over all threads */
    double share;   /* of the phase's seconds */
    uint64_t calls;
    uint64_t items; /* pieces of work that the calls were cut into */
    uint64_t bytes; /* of weights or cache read, computed from their sizes */
    uint64_t operations;
};

struct thread_row {
    int cpu; /* where it last worked; -1 if it has not yet */
    double work_seconds;
    double wait_seconds; /* spinning plus sleeping */
    double spin_seconds;
    double sleep_seconds;
};

enum {
    PROFILE_ROW_MAX = ROLE_COUNT + 2
};

struct phase_summary {
    uint64_t tokens; /* of finished batches, while the times include the running one */
    double seconds;
    /* The roles that ran, longest first, then "wait" and "other". They add up to `seconds`. */
    struct kernel_row rows[PROFILE_ROW_MAX];
    size_t row_count;
    size_t thread_count;
    double average_active_threads;
    double activity_ratio;
    double affinity_stability;        /* the share of dispatches run on the previous one's CPU */
    double speedup_perfect_threading; /* if no thread ever waited */
    double speedup_perfect_balance;   /* if each role's work were spread evenly */
};

/* A phase that did not run has no rows, and zero for each metric. */
struct phase_summary profile_summarize(struct profile_window window, enum profile_phase phase);
struct thread_row profile_thread(struct profile_window window, enum profile_phase phase,
                                 size_t thread);
