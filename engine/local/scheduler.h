/* Continuous batching: every running reply advances in shared forward passes, and replies join and
 * leave between them. Logits do not depend on the batch, so a reply is the same alone or under
 * load. Only the engine's thread calls these. */
#pragma once

#include "engine/local/drafter.h"

struct scheduler {
    const struct local_model *model;
    struct drafter *drafter; /* null if drafting is off */
    size_t reply_count;      /* one for each sequence */
    struct reply replies[ENGINE_MAX_SEQUENCES];
    size_t next_decode, next_prefill; /* round robin, for when a batch cannot hold every reply */
    uint64_t finished_count;
};

/* The configuration's number of sequences. If it may shrink, it is halved until their caches leave
 * room for the weights and for a useful context. The runner is loaded, and not yet allocated. */
size_t scheduler_fit_sequences(const struct runner *runner, struct engine_config config);

/* Prepares the replies of a scheduler whose first three members are set. */
bool scheduler_allocate(struct scheduler *scheduler, struct error *error);
void scheduler_free(struct scheduler *scheduler);

/* Encodes the prompt and gives it a sequence, of which one must be idle. */
void scheduler_add(struct scheduler *scheduler, const struct task *task,
                   const struct backend_host *host);

/* Tells the profile how much of the KV cache is in use. */
void scheduler_count_cache(const struct scheduler *scheduler);

/* Runs one batch: decode rows, their drafts, then a chunk of prefill. Allocates nothing. */
void scheduler_step(struct scheduler *scheduler);
