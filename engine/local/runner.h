/* A loaded model with all that it takes to run it, on the thread that calls it. The
 * engine puts one behind its rings; measurements use one directly. */
#pragma once

#include "engine/backend/config.h"
#include "engine/model/forward.h"
#include "engine/sample/sampler.h"
#include "engine/tokenizer/tokenizer.h"

struct runner {
    const struct instruction_set *isa;
    size_t batch;
    struct model_file *file;
    struct pool *pool;
    struct model *model;
    struct sequence *sequences[ENGINE_MAX_SEQUENCES];
    struct sequence *sequence; /* the first */
    struct profile *profile;
    struct forward *forward;
    struct sampler *sampler;
    struct batch_row *rows;
    const struct runner *host; /* whose pool it shares; or null */
    char note[256];            /* the memory plan's */
};

/* Tokens that continue a sequence, which has room for them. */
struct feed {
    const int32_t *tokens;
    size_t count;
    /* Logits are wanted for this many at the end. More than one needs a feed of one batch. */
    size_t logit_rows;
    enum profile_phase phase;
    const struct cancel *cancel;     /* may be null */
    const struct progress *progress; /* may be null */
    const size_t *checkpoints; /* lengths at which to checkpoint the sequence, in rising order */
    size_t checkpoint_count;
};

/* `logit_rows` is the most that a feed will ask for. */
struct runner *runner_open(const struct engine_config *config, size_t logit_rows,
                           struct error *error);

/* The same in two steps, so that a model can be refused before the slow one. With a `host`, which
 * must outlive it, the runner shares that one's pool, and its time counts there as drafting. */
struct runner *runner_load(const struct engine_config *config, const struct runner *host,
                           struct error *error);

/* Plans the memory, reserves it and reads the weights. `draft` may be null; otherwise it is a guest
 * of `runner`, and is allocated with it. */
bool runner_allocate(struct runner *runner, struct runner *draft,
                     const struct engine_config *config, size_t logit_rows, struct error *error);

void runner_close(struct runner *runner);

/* The model's tokenizer, checked against its weights. The caller destroys it before the runner. */
struct tokenizer *runner_create_tokenizer(const struct runner *runner, struct error *error);

/* Runs the tokens in batches, and commits each. False if it was cancelled. */
bool runner_feed_sequence(struct runner *runner, struct sequence *sequence,
                          const struct feed *feed);

static inline bool runner_feed(struct runner *runner, const struct feed *feed)
{
    return runner_feed_sequence(runner, runner->sequence, feed);
}

static inline struct sequence_config runner_sequence_config(const struct engine_config *config,
                                                            size_t context)
{
    size_t batch = size_min(config->batch ? config->batch : ENGINE_DEFAULT_BATCH, context);
    return (struct sequence_config){context, batch, config->key_type, config->value_type};
}

/* The instruction set of this name, or the fastest for null. Fails if the CPU lacks it. */
const struct instruction_set *runner_find_isa(const char *name, struct error *error);
