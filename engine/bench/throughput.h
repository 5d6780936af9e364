/* How many tokens a second a whole model runs, measured as llama-bench does: with arbitrary tokens,
 * and no tokenizer or sampler. */
#pragma once

#include "engine/local/runner.h"

struct throughput_test {
    size_t depth;     /* tokens already in the cache */
    size_t prompt;    /* tokens in batches, */
    size_t generated; /* then one at a time */
};

/* One run's tokens per second. The cache has room for all three counts. What it holds of the depth
 * from an earlier run is used again. */
bool throughput_measure(struct runner *runner, struct throughput_test test, double *rate,
                        struct error *error);
