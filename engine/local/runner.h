/* A loaded model with its pool, sequences and sampler, run on the calling thread. The engine puts
 * one behind its rings; benchmarks use one directly. */
#pragma once

#include "engine/local/head_drafter.h"
#include "engine/local/runner_state.h"
#include "engine/tokenizer/tokenizer.h"

/* Tokens that continue a sequence, which has room for them. */
struct feed {
    const int32_t *tokens;
    size_t count;
    /* Logits are wanted for this many at the end. More than one needs a feed of one batch. */
    size_t logit_rows;
    enum profile_phase phase;
    const struct cancel *cancel; /* may be null */
    const size_t *checkpoints;   /* lengths at which to checkpoint the sequence, in rising order */
    size_t checkpoint_count;
    bool tentative; /* the tokens, which must fit one batch, only give logits and are not kept */
    struct head_drafter *head; /* that follows the tokens, which are not tentative; may be null */
};

/* `logit_rows` is the most that a feed will ask for. */
struct runner *runner_open(const struct engine_config *config, size_t logit_rows,
                           struct error *error);

/* The same in two steps, so that a model can be refused before the slow one. With a `host`, which
 * must outlive it, the runner shares that one's pool, and its time counts there as drafting. Its
 * model may then be a drafting head, and with no path it is the head in the host's file. */
struct runner *runner_load(const struct engine_config *config, struct runner *host,
                           struct error *error);

/* Plans the memory, reserves it and reads the weights. `draft` is null, or a runner whose host is
 * `runner`, which is allocated too. */
bool runner_allocate(struct runner *runner, struct runner *draft,
                     const struct engine_config *config, size_t logit_rows, struct error *error);

/* Moves a runner and its `draft`, which may be null, to another pool, with a new profile that is
 * not yet published. The weights and the sequences stay. It owns the pool even if it fails, and
 * then nothing has changed. Either way, the calling thread loses its CPU affinity. */
bool runner_change_pool(struct runner *runner, struct runner *draft, struct pool *pool,
                        struct error *error);

void runner_close(struct runner *runner);

/* The model's tokenizer, checked against its weights. The caller destroys it before the runner. */
struct tokenizer *runner_create_tokenizer(const struct runner *runner, struct error *error);

/* Whether it has weights for all of them. Models that share a vocabulary may pad it differently. */
bool runner_has_tokens(const struct runner *runner, const int32_t *tokens, size_t count);

/* Takes the checkpoints among `lengths` that the sequence has reached. Returns how many rows may
 * run before the next one's state would be overwritten. Call it before and after each batch. */
size_t runner_take_checkpoints(struct sequence *sequence, const size_t *lengths, size_t count);

/* One forward pass over the runner's `rows`, which `head` follows unless it is null. The caller
 * commits the rows. False if it was cancelled. */
bool runner_run_batch(const struct runner *runner, struct head_drafter *head,
                      const struct forward_batch *batch);

/* Runs the tokens in batches, and commits each. False if it was cancelled. */
bool runner_feed_sequence(struct runner *runner, struct sequence *sequence,
                          const struct feed *feed);

static inline bool runner_feed(struct runner *runner, const struct feed *feed)
{
    return runner_feed_sequence(runner, runner->sequence, feed);
}

/* The instruction set of this name, or the fastest for null. Fails if the CPU lacks it. */
const struct instruction_set *runner_find_isa(const char *name, struct error *error);
