/* Fits a run into the memory that is available: its context, and how its weights are held. */
#pragma once

#include "engine/base/quota.h"
#include "engine/local/runner_state.h"
#include "engine/model/repack.h"

struct memory_plan {
    size_t context;
    enum weight_loading loading;
    uint64_t weight_bytes; /* of both models */
    uint64_t cache_bytes;  /* of all their sequences, when they are full */
    uint64_t available;    /* for the weights and all else, under the tightest limit */
    uint64_t spare;        /* of resident memory, once the caches are full */
    bool fits;
    char note[256]; /* why a default context is not the trained one; or empty */
};

/* Plans for runners that are loaded and not yet allocated; `draft` may be null. A context in
 * `config` is used as it is. The default is halved until it fits, so that small changes in free
 * memory seldom change it. */
struct memory_plan memory_plan_make(const struct runner *runner, const struct runner *draft,
                                    const struct engine_config *config, size_t logit_rows,
                                    struct headroom headroom);
