/* The forward pass: a batch of tokens goes through a model, on a pool. Running one allocates
 * nothing. */
#pragma once

#include "engine/base/progress.h"
#include "engine/model/cache.h"
#include "engine/model/model.h"
#include "engine/profile/counters.h"
#include "engine/threads/pool.h"

/* The rows of one cache come in order and continue it. */
struct batch_row {
    struct cache *cache;
    size_t position;
    int32_t token;
    bool wants_logits;
};

struct batch {
    const struct batch_row *rows;
    size_t count;
    enum profile_phase phase;
    const struct cancel *cancel;     /* may be null */
    const struct progress *progress; /* told of each layer; may be null */
};

struct forward_limits {
    size_t rows;       /* in a batch */
    size_t logit_rows; /* of those, that want logits */
    size_t context;    /* of the largest cache */
};

struct forward;

/* The model, the pool and the profile must outlive it. */
struct forward *forward_create(const struct model *model, struct pool *pool,
                               struct profile *profile, struct forward_limits limits,
                               struct error *error);
void forward_destroy(struct forward *forward);

/* The bytes that it has reserved. */
size_t forward_scratch_size(const struct forward *forward);

/* Adds the rows to their caches. False if it was cancelled: the caches are then as they were. */
bool forward_run(struct forward *forward, const struct batch *batch);

/* Of the latest batch's rows that wanted them, in order. Each is padded with minus infinity to a
 * multiple of SUM_LANES, and is the caller's to change. */
float *forward_logits(const struct forward *forward, size_t index);
