/* A KV cache in a file, so that a conversation resumes without being computed again. Nothing in the
 * file is trusted, and nothing that goes wrong with it is an error. */
#pragma once

#include "engine/model/sequence.h"
#include "engine/threads/pool.h"

struct saved_cache {
    const char *path;
    uint64_t key; /* of all but the tokens that the cache depends on */
};

/* `identity` is the model's. */
uint64_t saved_cache_key(const struct model *model, const struct sequence *sequence,
                         const char *identity);

/* Extends the sequence, which holds the start of `tokens`, with as many more as the file has. A
 * damaged file is removed. The job gives only the zone and the cancel. */
void saved_cache_restore(struct saved_cache file, struct sequence *sequence, const int32_t *tokens,
                         size_t count, struct pool *pool, struct pool_job job);

/* Writes the records that the file lacks, within `limit` bytes unless that is zero. */
void saved_cache_update(struct saved_cache file, const struct sequence *sequence, uint64_t limit);
