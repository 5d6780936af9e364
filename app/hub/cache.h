/* One repository in the Hugging Face cache, laid out as the Hub's own client does it, so that each
 * finds what the other downloaded:
 *
 *     models--OWNER--REPO/blobs/HASH               a file's bytes
 *     models--OWNER--REPO/snapshots/COMMIT/PATH    a link to its blob
 *     models--OWNER--REPO/refs/main                the newest commit
 *     .locks/models--OWNER--REPO/HASH.lock         held while a blob is written */
#pragma once

#include "app/hub/catalog.h"
#include "app/hub/listing.h"
#include "app/hub/name.h"
#include "app/hub/paths.h"
#include "engine/base/buffer.h"

struct hub_cache {
    struct path folder, locks;
};

bool hub_cache_locate(struct hub_cache *cache, const struct hub_name *name, struct error *error);

/* Fills an empty buffer with the user's token, if there is one. */
bool hub_cache_read_token(struct buffer *token, struct error *error);

/* Finds a whole model, in the newest snapshot if it can. */
bool hub_cache_find(const struct hub_cache *cache, const char *quant, struct path *model);

/* Adds the models of every repository. */
bool hub_cache_list(struct catalog *catalog, struct error *error);

/* The path of `inside` in a snapshot; with "", of the snapshot itself. */
bool hub_cache_path(const struct hub_cache *cache, const char *commit, const char *inside,
                    struct path *path, struct error *error);

/* Puts a file, whose blob is there, into a snapshot. */
bool hub_cache_link(const struct hub_cache *cache, const char *commit, const struct hub_file *file,
                    struct error *error);

bool hub_cache_set_newest(const struct hub_cache *cache, const char *commit, struct error *error);
