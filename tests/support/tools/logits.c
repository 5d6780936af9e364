/* Reads tokens from standard input, as 32-bit integers, and writes the logits that follow each of
 * them, as floats. The cache is just as large as the tokens need.
 *
 *     logits MODEL THREADS BATCH [ISA] */
#include <stdio.h>
#include <stdlib.h>

#include "engine/import/model_open.h"
#include "engine/model/forward.h"
#include "engine/model/model_load.h"
#include "engine/model/repack.h"

enum { TOKENS_MAX = 1024 };

static void write_logits(struct forward *forward, struct sequence *sequence, const int32_t *tokens,
                         size_t batch)
{
    struct batch_row rows[TOKENS_MAX];
    while (sequence->length < sequence->config.capacity) {
        size_t count = size_min(sequence->config.capacity - sequence->length, batch);
        for (size_t i = 0; i < count; i++)
            rows[i] = (struct batch_row){sequence, sequence->length + i,
                                         tokens[sequence->length + i], .wants_logits = true};
        forward_run(forward, &(struct forward_batch){.rows = rows, count});
        sequence_commit(sequence, count);
        for (size_t i = 0; i < count; i++)
            fwrite(forward_logits(forward, i), sizeof(float), forward->shape->vocabulary, stdout);
    }
}

static bool run(struct model *model, size_t threads, size_t batch, struct error *error)
{
    int32_t tokens[TOKENS_MAX];
    size_t count = fread(tokens, sizeof *tokens, TOKENS_MAX, stdin);
    struct pool *pool = pool_create(threads, error);
    struct profile *profile = profile_create(threads, model->shape.layers);
    struct sequence *sequence =
        sequence_create(model, (struct sequence_config){count, .batch = batch}, error);
    struct forward *forward = NULL;
    if (pool && (profile || FAIL_MEMORY(error)) && sequence)
        forward = forward_create(model, pool, profile, (struct forward_limits){batch, batch, count},
                                 error);
    bool ok = forward && repack_begin(model, LOAD_REPACKED, error) &&
              repack_finish(model, pool, NULL, error);
    if (ok)
        write_logits(forward, sequence, tokens, batch);
    forward_destroy(forward);
    sequence_destroy(sequence);
    pool_destroy(pool);
    profile_destroy(profile);
    return ok;
}

int main(int count, char **arguments)
{
    if (count < 4) {
        fputs("usage: logits MODEL THREADS BATCH [ISA]\n", stderr);
        return 2;
    }
    const struct instruction_set *set = instruction_set_find(arguments[4]);
    struct error error = {.message = "this CPU cannot run that instruction set"};
    struct model_file *file = set ? model_file_open(arguments[1], &error) : NULL;
    struct model *model = file ? model_load(file, set->kernels, &error) : NULL;
    bool ok = model &&
              run(model, strtoul(arguments[2], NULL, 10), strtoul(arguments[3], NULL, 10), &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    model_destroy(model);
    model_file_close(file);
    return ok ? 0 : 1;
}
