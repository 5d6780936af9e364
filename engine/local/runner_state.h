/* A runner's data, which the memory plan reads before runner.c allocates it. */
#pragma once

#include "engine/backend/config.h"
#include "engine/model/forward.h"
#include "engine/sample/sampler.h"

struct runner {
    const struct instruction_set *isa;
    size_t batch;
    struct model_file *file;
    struct pool *pool;
    struct model *model;
    struct sequence *sequences[ENGINE_MAX_SEQUENCES]; /* a drafting head has none */
    struct sequence *sequence;                        /* the first */
    struct profile *profile;
    struct forward *forward;
    struct sampler *sampler;
    struct batch_row *rows;
    struct runner *host;  /* whose pool it shares, and perhaps its file; or null */
    uint64_t spare_bytes; /* that the memory plan left */
    char note[256];       /* the memory plan's */
};

static inline struct sequence_config runner_sequence_config(const struct engine_config *config,
                                                            size_t context)
{
    size_t batch = size_min(config->batch ? config->batch : ENGINE_DEFAULT_BATCH, context);
    return (struct sequence_config){context, batch, config->key_type, config->value_type};
}
