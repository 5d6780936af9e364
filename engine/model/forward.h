/* The forward pass: runs a batch of tokens through a model on a pool, without allocating. */
#pragma once

#include "engine/base/progress.h"
#include "engine/model/workspace.h"

/* The model, the pool and the profile must outlive it. Call it before repack_begin, as it refuses a
 * model whose matrices cannot be read in place. */
struct forward *forward_create(const struct model *model, struct pool *pool,
                               struct profile *profile, struct forward_limits limits,
                               struct error *error);
void forward_destroy(struct forward *forward);

/* Leaves the rows pending in their sequences, for the caller to commit. False if it was cancelled:
 * nothing is then pending. A drafting head's rows only write its own cache, at any position, and
 * need no commit. */
bool forward_run(struct forward *forward, const struct forward_batch *batch);

/* The logits of the `index`th row that requested them in the latest batch. They are padded with
 * minus infinity to a multiple of SUM_LANES, and the caller may change them. */
float *forward_logits(const struct forward *forward, size_t index);
