#include "engine/bench/ceilings.h"

#include <math.h>

#include "engine/base/common.h"
#include "engine/base/quota.h"
#include "engine/bench/microbench.h"
#include "engine/profile/pressure.h"

static const size_t LEAST_BYTES = (size_t)64 << 20;
static const size_t MOST_BYTES = (size_t)2 << 30;
static const size_t CACHES_TO_OVERFLOW = 8;
static const size_t ROUNDS = 2, ARITHMETIC_RUNS = 3;
static const double RUN_SECONDS = 0.008;
static const double LEAST_CPU_SHARE = 0.9;

uint64_t ceilings_threads(const struct profile_setup *setup)
{
    return size_min(setup->threads, setup->usable_cores);
}

/* The probes take turns, so that a burst of other work does not spoil all the runs of one. False if
 * the best run of any was short of CPU. */
static bool probe(struct testbed *testbed, const struct kernels *kernels, size_t cache_bytes,
                  struct profile_ceilings *ceilings)
{
    struct microbench microbench = {.kernels = kernels};
    struct rate best[MICROBENCH_FLOATS + 1] = {0};
    for (size_t round = 0; round < ROUNDS; round++) {
        for (microbench.kind = 0; microbench.kind <= MICROBENCH_FLOATS; microbench.kind++) {
            size_t runs = microbench.kind == MICROBENCH_MEMORY ? 1 : ARITHMETIC_RUNS;
            best[microbench.kind] =
                rate_higher(best[microbench.kind], testbed_measure(testbed, &microbench, runs));
        }
    }
    microbench = (struct microbench){
        .kind = MICROBENCH_MEMORY, .kernels = kernels, .footprint = cache_bytes / 2};
    struct rate cache =
        rate_higher(testbed_measure(testbed, &microbench, 1), best[MICROBENCH_MEMORY]);
    *ceilings = (struct profile_ceilings){
        (uint64_t)best[MICROBENCH_MEMORY].bytes_per_second,
        (uint64_t)cache.bytes_per_second,
        (uint64_t)best[MICROBENCH_INTEGERS].operations_per_second,
        (uint64_t)best[MICROBENCH_FLOATS].operations_per_second,
    };
    double share = cache.cpu_share;
    for (size_t i = 0; i < COUNT_OF(best); i++)
        share = fmin(share, best[i].cpu_share);
    return share >= LEAST_CPU_SHARE;
}

/* A program on other cores takes no CPU from the probes, but may take memory bandwidth. */
static bool was_alone(const struct pressure *before, size_t threads)
{
    const struct pressure now = pressure_read("/proc", QUOTA_MOUNT);
    const struct pressure growth = pressure_since(before, &now);
    return !pressure_others_are_busy(pressure_other_cpus(&growth), threads);
}

enum ceilings_outcome ceilings_measure(const struct profile_setup *setup,
                                       bool (*stopped)(void *context), void *context,
                                       struct profile_ceilings *ceilings)
{
    const struct kernels *kernels = instruction_set_find(NULL)->kernels;
    size_t threads = ceilings_threads(setup);
    size_t cache_bytes = size_max(setup->l2_bytes, setup->l3_bytes);
    size_t bytes = size_min(size_max(cache_bytes * CACHES_TO_OVERFLOW, LEAST_BYTES), MOST_BYTES);
    struct headroom headroom = quota_headroom();
    if (!kernels->probe_memory || threads == 0 || setup->unoptimized || setup->sanitized ||
        setup->weight_bytes + 2 * bytes > quota_memory(QUOTA_MEMBERSHIP, QUOTA_MOUNT) ||
        2 * bytes > size_min(headroom.resident, headroom.reservable))
        return CEILINGS_UNKNOWN;

    struct pool *pool = pool_create(threads, IGNORED_ERROR);
    if (!pool)
        return CEILINGS_UNKNOWN;
    pool_bind_caller(pool);
    struct testbed *testbed = testbed_create_within(
        pool, (struct testbed_limits){bytes, RUN_SECONDS, stopped, context}, IGNORED_ERROR);
    enum ceilings_outcome outcome = CEILINGS_UNKNOWN;
    const struct pressure before = pressure_read("/proc", QUOTA_MOUNT);
    if (testbed)
        outcome = probe(testbed, kernels, cache_bytes, ceilings) && was_alone(&before, threads)
                      ? CEILINGS_MEASURED
                      : CEILINGS_DISTURBED;
    if (testbed && stopped && stopped(context))
        outcome = CEILINGS_STOPPED;
    testbed_destroy(testbed);
    pool_destroy(pool);
    return outcome;
}
