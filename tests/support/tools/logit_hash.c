/* Prints a hash of the bits of every logit that a model gives for a fixed run of tokens.
 *
 *     logit_hash MODEL TOKENS THREADS BATCH ISA|best [reuse]
 *
 * With "reuse", the cache first holds the run's first half and then other tokens. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "app/hub/locate.h"
#include "engine/local/runner.h"
#include "kernels/quant/half.h"
#include "tests/support/noise.h"

enum {
    TOKENS_MAX = 1024,
    HASHED_ROWS = 8, /* the last ones, which depend on all the others' keys and values */
};

static uint64_t hash_logits(struct runner *runner, size_t count, bool reuse)
{
    size_t vocabulary = runner->model->shape.vocabulary;
    int32_t tokens[TOKENS_MAX];
    struct noise noise = {0};
    for (size_t i = 0; i < TOKENS_MAX; i++)
        tokens[i] = (int32_t)noise_below(&noise, vocabulary);
    if (reuse) {
        runner_feed(runner, &(struct feed){.tokens = tokens, .count = count / 2});
        runner_feed(runner, &(struct feed){.tokens = tokens + 1, .count = count});
    }
    size_t unhashed = count - HASHED_ROWS;
    size_t kept = sequence_rewind(runner->sequence, tokens, unhashed);
    runner_feed(runner, &(struct feed){.tokens = tokens + kept, .count = unhashed - kept});

    uint64_t hash = 0;
    while (runner->sequence->length < count) {
        size_t rows = size_min(count - runner->sequence->length, runner->batch);
        runner_feed(runner, &(struct feed){.tokens = tokens + runner->sequence->length,
                                           .count = rows,
                                           .logit_rows = rows});
        for (size_t i = 0; i < rows * vocabulary; i++)
            hash = hash * 1099511628211U +
                   float_to_bits(forward_logits(runner->forward, i / vocabulary)[i % vocabulary]);
    }
    return hash;
}

int main(int count, char **arguments)
{
    size_t tokens = count >= 6 ? strtoul(arguments[2], NULL, 10) : 0;
    if (tokens < HASHED_ROWS || tokens >= TOKENS_MAX) {
        fputs("usage: logit_hash MODEL TOKENS THREADS BATCH ISA|best [reuse]\n", stderr);
        return 2;
    }
    struct error error;
    char *path = locate_runnable(arguments[1], NULL, &error);
    const struct engine_config config = {
        .model_path = path,
        .threads = strtoul(arguments[3], NULL, 10),
        .batch = strtoul(arguments[4], NULL, 10),
        .isa = strcmp(arguments[5], "best") == 0 ? NULL : arguments[5],
        .context = (size_t)2 * TOKENS_MAX,
    };
    struct runner *runner = path ? runner_open(&config, HASHED_ROWS, &error) : NULL;
    int status = runner ? 0 : 1;
    if (runner)
        printf("%016" PRIx64 "\n", hash_logits(runner, tokens, count > 6));
    else
        fprintf(stderr, "%s\n", error.message);
    runner_close(runner);
    free(path);
    return status;
}
