/* Describes the model, the machine and the build for the profile. */
#pragma once

#include "engine/backend/request.h"
#include "engine/model/model.h"
#include "engine/profile/counters.h"
#include "engine/threads/pool.h"

/* Only `info` is needed for a server. */
struct run_parts {
    const struct engine_info *info;
    const struct engine_config *config;
    struct model *model;
    const struct pool *pool;
    size_t scratch_bytes;
    size_t cache_bytes;        /* reserved, for all sequences */
    const struct model *draft; /* the draft model or head; may be null */
    bool lacks_drafter;        /* one would be used if it were on disk */
};

/* Fills in the CPU and the build. */
void setup_describe_machine(struct profile_setup *setup, const struct topology *topology);

/* Publishes the profile with this set-up. */
void setup_publish(struct profile *profile, const struct run_parts *parts);
