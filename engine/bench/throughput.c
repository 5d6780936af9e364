#include "engine/bench/throughput.h"

#include <stdlib.h>

#include "engine/base/clock.h"

static void feed(struct runner *runner, const int32_t *sequence, size_t count,
                 enum profile_phase phase)
{
    runner_feed(runner,
                &(struct feed){sequence + runner->cache->length, count, 1, phase, NULL, NULL});
}

bool throughput_measure(struct runner *runner, struct throughput_test test, double *rate,
                        struct error *error)
{
    size_t total = test.depth + test.prompt + test.generated;
    int32_t *sequence = calloc(total, sizeof *sequence);
    if (!sequence)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < total; i++)
        sequence[i] = (int32_t)((i * 0x9E3779B97F4A7C15U >> 32) % runner->model->shape.vocabulary);
    size_t kept = cache_keep(runner->cache, sequence, test.depth);
    feed(runner, sequence, test.depth - kept, PHASE_PREFILL);

    double began = clock_seconds();
    profile_resume(runner->profile, PHASE_PREFILL);
    feed(runner, sequence, test.prompt, PHASE_PREFILL);
    profile_resume(runner->profile, PHASE_DECODE);
    for (size_t i = 0; i < test.generated; i++)
        feed(runner, sequence, 1, PHASE_DECODE);
    *rate = (double)(test.prompt + test.generated) / (clock_seconds() - began);
    free(sequence);
    return true;
}
