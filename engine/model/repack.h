/* Loads a model's matrices into memory, in the layout that the kernels read fastest. A model can
 * run as soon as loading has begun; the rest may be done between forward passes. */
#pragma once

#include "engine/base/progress.h"
#include "engine/model/model.h"
#include "engine/threads/pool.h"

enum weight_loading {
    LOAD_ON_DEMAND, /* all stay in the file, and are read as they are used */
    LOAD_MAPPED,    /* all stay in the file, and are read ahead of their use */
    LOAD_SHARED,    /* like LOAD_MAPPED, but formats that need interleaving are copied */
    LOAD_REPACKED,  /* formats that are only faster when interleaved are copied too */
};

/* The bytes of interleaved copies that this loading mode allocates. */
size_t repack_size(const struct model *model, enum weight_loading loading);

/* Reserves the copies. After a failure the model cannot be run. */
bool repack_begin(struct model *model, enum weight_loading loading, struct error *error);

/* True if the matrices seem to be in the page cache, so that a pass would not wait for the disk. */
bool repack_is_cached(const struct model *model);

static inline bool repack_is_done(const struct model *model)
{
    return !model->to_load.matrix;
}

/* Loads for a few milliseconds. False if nothing was left to load. */
bool repack_step(struct model *model, struct pool *pool);

/* Loads the rest. `progress` is told the bytes done, and may be null. */
bool repack_finish(struct model *model, struct pool *pool, const struct progress *progress,
                   struct error *error);
