#include "engine/bench/throughput.h"

#include <stdlib.h>

#include "engine/base/clock.h"

static void feed(struct runner *runner, const int32_t *tokens, size_t count,
                 enum profile_phase phase)
{
    runner_feed(runner,
                &(struct feed){tokens + runner->sequence->length, count, 1, .phase = phase});
}

bool throughput_measure(struct runner *runner, struct throughput_test test, double *rate,
                        struct error *error)
{
    size_t total = test.depth + test.prompt + test.generated;
    int32_t *tokens = calloc(total, sizeof *tokens);
    if (!tokens)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < total; i++)
        tokens[i] = (int32_t)((i * 0x9E3779B97F4A7C15U >> 32) % runner->model->shape.vocabulary);
    size_t kept = sequence_rewind(runner->sequence, tokens, test.depth);
    feed(runner, tokens, test.depth - kept, PHASE_PREFILL);

    double began = clock_seconds();
    profile_resume(runner->profile, PHASE_PREFILL);
    feed(runner, tokens, test.prompt, PHASE_PREFILL);
    profile_resume(runner->profile, PHASE_DECODE);
    for (size_t i = 0; i < test.generated; i++)
        feed(runner, tokens, 1, PHASE_DECODE);
    *rate = (double)(test.prompt + test.generated) / (clock_seconds() - began);
    free(tokens);
    return true;
}
