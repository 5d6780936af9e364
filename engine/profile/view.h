/* A profile over a window of time, as plain data. It is made from two snapshots or read from a
 * file, and is the only input of the panel, the tables and the reports. Times are in seconds, and
 * ratios run from 0 to 1. vitro-performance(7) gives each formula. An unknown value is zero. Where
 * zero is a valid measurement, a field that a file lacks is NAN or PROFILE_UNKNOWN. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "engine/profile/setup.h"
#include "engine/profile/zones.h"

#define PROFILE_UNKNOWN UINT64_MAX
#define PROFILE_WAIT "wait"
#define PROFILE_OTHER "other"

enum roof {
    ROOF_NONE, /* it counts no operations, or the ceilings are not known */
    ROOF_MEMORY,
    ROOF_CACHE,
    ROOF_COMPUTE,
};

struct kernel_row {
    const char *name;
    enum profile_op op; /* OP_COUNT for "wait" and "other" */
    char format[24];    /* "Q4_K+Q6_K"; may be empty */
    char kernel[32];    /* "multiply_avx2"; may be empty */
    uint64_t vector_bits;
    uint64_t floats; /* 1 if it computes in floats, 0 if in integers */
    uint64_t calls;
    uint64_t items; /* work items that the calls were split into */
    uint64_t bytes; /* of weights or cache read, computed from their sizes */
    uint64_t operations;
    double seconds;                                        /* its work, averaged over all threads */
    double least_seconds, most_seconds, deviation_seconds; /* over all threads */
    double wait_seconds;                                   /* at its barriers; part of "wait" */
    double blas_seconds;                                   /* the part of `seconds` in OpenBLAS */
    uint64_t threads_used;

    /* Derived. */
    double share, cumulative_share;                 /* of the phase's seconds */
    double bytes_per_second, operations_per_second; /* over its work and its waiting */
    double intensity;                               /* operations per byte */
    enum roof roof;
    double of_roof; /* may exceed 1 where a cache helps */
};

struct thread_row {
    int cpu; /* where it last worked; -1 if it has not yet */
    uint64_t node;
    double work_seconds;
    double wait_seconds; /* spinning plus sleeping */
    double spin_seconds;
    double sleep_seconds;
    double queued_seconds; /* ready to run with no CPU free, whether working or waiting */
    uint64_t migrations, preemptions;
    double finished_last; /* its share of the dispatches that had several items */
};

struct layer_row {
    double seconds[OP_COUNT];
    double wait_seconds;
};

enum { PROFILE_ROW_MAX = OP_COUNT + 2 };

/* A phase that did not run, or ran on a server, has no rows and zero for each metric. */
struct phase_summary {
    uint64_t tokens; /* of finished batches, while the times include the running one */
    double seconds;
    /* The ops that ran, longest first, then "wait" and "other". They add up to `seconds`. */
    struct kernel_row rows[PROFILE_ROW_MAX];
    size_t row_count;
    size_t thread_count;
    double average_active_threads;
    double activity_ratio;
    double affinity_stability;        /* the share of dispatches run on the previous one's CPU */
    double speedup_perfect_threading; /* if no thread ever waited */
    double speedup_perfect_balance;   /* if each op's work were spread evenly */

    /* Derived. The four categories add up to `seconds`. */
    double tokens_per_second;
    double kernel_seconds, blas_seconds, wait_seconds, rest_seconds;
    double bytes_per_second, operations_per_second;
    double speedup_at_roof;         /* if every kernel reached its roof */
    uint64_t kernels_for_most_gain; /* the fewest kernels that give 80% of that gain */
};

static inline const struct kernel_row *kernel_rows_end(const struct phase_summary *summary)
{
    return summary->rows + summary->row_count;
}

enum first_token_part {
    FIRST_TOKENIZE,
    FIRST_RESTORE,
    FIRST_PREFILL,
    FIRST_SAMPLE,
    FIRST_REST, /* other requests' turns, or a server */
    FIRST_PART_COUNT,
};

struct latency {
    uint64_t tokens;
    uint64_t least_depth, most_depth;
    double median, p99;
};

enum {
    PROFILE_DEPTH_BANDS = 8,
    PROFILE_RECENT_TOKENS = 512,
};

struct token_summary {
    uint64_t replies; /* that began */
    uint64_t prompt_tokens, reused_tokens, reply_tokens;
    double first_token_seconds; /* the mean over replies, as are its parts */
    double first_token_parts[FIRST_PART_COUNT];
    struct latency latency; /* between tokens; of the window's last 4096 at most */
    struct latency bands[PROFILE_DEPTH_BANDS]; /* the same, by context depth */
    size_t band_count;
    float recent[PROFILE_RECENT_TOKENS]; /* the last latencies, oldest first; not kept in files */
    size_t recent_count;
    uint64_t drafted, accepted;
    double drafting_gain; /* decode speed over the estimated speed without drafting */
    uint64_t cache_bytes; /* in use at the window's end */
};

/* Interference from the system while replies ran. */
struct system_summary {
    double throttled_seconds; /* added over CPUs */
    double steal_share;
    uint64_t major_faults; /* after the run's first token */
    uint64_t swap_ins;
    double sampled_seconds; /* that these figures cover */
    double other_cpus;      /* that other processes kept busy meanwhile, on the whole machine */

    /* How fast decoding read its weights, in bytes a second: in the window, and over the part of
     * the run in which other processes kept the fewest CPUs busy. Only passes of one token count.
     */
    double stream_rate, calm_stream_rate;
    uint64_t calm_other_cpus;
};

struct profile_view {
    struct profile_setup setup;
    struct profile_ceilings ceilings;
    double total_seconds;     /* of the window, idle time included */
    bool running;             /* a reply was running at the window's end */
    enum profile_phase phase; /* the latest to run */
    struct phase_summary phases[PHASE_COUNT];
    struct thread_row *threads[PHASE_COUNT]; /* setup.threads of each */
    struct layer_row *layers[PHASE_COUNT];   /* the work outside the layers, then setup.layers */
    struct token_summary tokens;
    struct system_summary system;

    /* Derived. */
    double profiled_seconds;
    bool fits_in_cache;  /* the weights fit, so the roof is the cache's bandwidth */
    bool beats_ceilings; /* a kernel exceeded them, so they were measured too low */
};

enum {
    PROFILE_THREAD_MAX = 1024,
    PROFILE_LAYER_MAX = 4096,
    PROFILE_EXPERT_MAX = 4096,
};

/* Zero where there is nothing to divide by. */
static inline double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

/* An empty view. Null when memory runs out. */
struct profile_view *profile_view_create(size_t threads, size_t layers);
void profile_view_destroy(struct profile_view *view);

/* Fills in all that is marked as derived, from the rest. */
void profile_view_derive(struct profile_view *view);

/* Whether it is a matmul with the main model's weights. */
bool profile_reads_weights(const struct kernel_row *row);

/* Null if the phase has no row of this name. */
const struct kernel_row *profile_find_row(const struct phase_summary *summary, const char *name);

/* The bandwidth that bounds this run's kernels, in bytes a second. */
double profile_bandwidth(const struct profile_view *view);

const char *profile_roof_name(enum roof roof); /* "", "memory", "cache", "compute" */
const char *profile_first_token_part_name(enum first_token_part part);
