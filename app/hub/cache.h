/* One repository in the Hugging Face cache, laid out as the Hub's own client does it, so that each
 * finds what the other downloaded:
 *
 *     models--OWNER--REPO/blobs/HASH               a file's bytes
 *     models--OWNER--REPO/snapshots/COMMIT/PATH    a link to its blob
 *     models--OWNER--REPO/refs/main                the newest commit
 *     .locks/models--OWNER--REPO/HASH.lock         held while a blob is written */
#pragma once

#include "app/base/paths.h"
#include "app/hub/repository.h"

struct hub_cache {
    struct hub_name name;
    struct path folder, locks;
};

bool hub_cache_locate(struct hub_cache *cache, const struct hub_name *name, struct error *error);

/* Finds a complete copy of the named model, preferring the newest snapshot. */
bool hub_cache_find(const struct hub_cache *cache, struct path *model);

/* The path of `inside` in a snapshot; with "", of the snapshot itself. */
bool hub_cache_path(const struct hub_cache *cache, const char *commit, const char *inside,
                    struct path *path, struct error *error);

/* Puts a file, whose blob exists, into a snapshot. With HF_HUB_DISABLE_SYMLINKS a new blob is
 * moved, and an older one, which other snapshots may link to, is copied. Needs its lock held. */
bool hub_cache_place(const struct hub_cache *cache, const char *commit, const struct hub_file *file,
                     bool is_new, struct error *error);

bool hub_cache_set_newest(const struct hub_cache *cache, const char *commit, struct error *error);
