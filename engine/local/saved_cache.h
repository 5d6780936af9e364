/* A KV cache in a file, so that a conversation resumes without being computed again. Nothing in the
 * file is trusted, and nothing that goes wrong with it stops a reply. Processes may share one. */
#pragma once

#include "engine/backend/request.h"
#include "engine/model/sequence.h"
#include "engine/threads/pool.h"

struct saved_cache {
    const char *path;
    uint64_t key; /* hash of what the cache depends on, other than tokens */
    enum saved_cache_use use;
};

/* `identity` is that of struct engine_info. */
uint64_t saved_cache_key(const struct model *model, const struct sequence *sequence,
                         const char *identity);

/* Checks that a file that the user named is a cache or is empty, and can be put to its use. A
 * missing one is created, unless it is only to be read. */
bool saved_cache_prepare(const char *path, enum saved_cache_use use, struct error *error);

/* Extends the sequence, which holds the start of `tokens`, with as many more as the file has. A
 * damaged file is emptied. The job gives only the zone and the cancel. Returns how many of the
 * tokens the file shares, which with fixed state may be more than it can restore. */
size_t saved_cache_restore(struct saved_cache file, struct sequence *sequence,
                           const int32_t *tokens, size_t count, struct pool *pool,
                           struct pool_job job);

/* Writes the records that the file lacks, within `limit` bytes unless that is zero. It
 * leaves a file to another process that is using it, which is no failure. */
bool saved_cache_update(struct saved_cache file, const struct sequence *sequence, uint64_t limit,
                        struct error *error);
