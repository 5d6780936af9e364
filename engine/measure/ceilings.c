#include "engine/measure/ceilings.h"

#include "engine/base/clock.h"
#include "engine/base/common.h"
#include "engine/measure/trial.h"
#include "engine/sched/quota.h"

static const size_t LEAST_BYTES = (size_t)64 << 20;
static const size_t MOST_BYTES = (size_t)2 << 30;
static const size_t CACHES_TO_OVERFLOW = 8;
static const double RUN_SECONDS = 0.008;
static const double LEAST_CPU_SHARE = 0.85;

uint64_t ceilings_threads(const struct profile_setup *setup)
{
    return size_min(setup->threads, setup->usable_cores);
}

static struct profile_ceilings probe(struct testbed *testbed, const struct kernels *kernels,
                                     size_t cache_bytes)
{
    struct trial trial = {.kind = TRIAL_MEMORY, .kernels = kernels};
    struct profile_ceilings ceilings;
    ceilings.memory_bytes = (uint64_t)testbed_measure(testbed, &trial, 2).bytes_per_second;
    trial.footprint = cache_bytes / 2;
    ceilings.cache_bytes = size_max((uint64_t)testbed_measure(testbed, &trial, 1).bytes_per_second,
                                    ceilings.memory_bytes);
    trial.kind = TRIAL_INTEGERS;
    ceilings.integer_operations =
        (uint64_t)testbed_measure(testbed, &trial, 4).operations_per_second;
    trial.kind = TRIAL_FLOATS;
    ceilings.float_operations = (uint64_t)testbed_measure(testbed, &trial, 4).operations_per_second;
    return ceilings;
}

enum ceilings_outcome ceilings_measure(const struct profile_setup *setup,
                                       bool (*stopped)(void *context), void *context,
                                       struct profile_ceilings *ceilings)
{
    const struct kernels *kernels = instruction_set_find(NULL)->kernels;
    size_t threads = ceilings_threads(setup);
    size_t cache_bytes = size_max(setup->l2_bytes, setup->l3_bytes);
    size_t bytes = size_min(size_max(cache_bytes * CACHES_TO_OVERFLOW, LEAST_BYTES), MOST_BYTES);
    if (!kernels->probe_memory || threads == 0 || setup->unoptimized || setup->sanitized ||
        setup->weight_bytes + 2 * bytes > quota_memory(QUOTA_MEMBERSHIP, QUOTA_MOUNT))
        return CEILINGS_UNKNOWN;

    struct error ignored;
    struct pool *pool = pool_create(threads, &ignored);
    if (!pool)
        return CEILINGS_UNKNOWN;
    pool_place_caller(pool);
    struct testbed *testbed = testbed_create_within(
        pool, (struct testbed_limits){bytes, RUN_SECONDS, stopped, context}, &ignored);
    enum ceilings_outcome outcome = CEILINGS_UNKNOWN;
    if (testbed) {
        double began = clock_seconds();
        clock_t used = clock();
        *ceilings = probe(testbed, kernels, cache_bytes);
        double cores = (double)(clock() - used) / CLOCKS_PER_SEC / (clock_seconds() - began);
        outcome = stopped && stopped(context)                 ? CEILINGS_STOPPED
                  : cores < LEAST_CPU_SHARE * (double)threads ? CEILINGS_DISTURBED
                                                              : CEILINGS_MEASURED;
    }
    testbed_destroy(testbed);
    pool_destroy(pool);
    return outcome;
}
