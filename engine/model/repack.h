/* Bringing a model's matrices into memory, in the layout that the kernels read fastest. */
#pragma once

#include "engine/base/progress.h"
#include "engine/model/model.h"
#include "engine/threads/pool.h"

enum weight_loading {
    LOAD_ON_DEMAND, /* all stay in the file, and are read as they are used */
    LOAD_MAPPED,    /* all stay in the file, and are read now */
    LOAD_REPACKED,  /* the same, except that those that run faster interleaved are copied */
};

/* The bytes of the copies that LOAD_REPACKED makes. */
size_t repack_size(struct model *model);

/* `progress` is told the bytes done, and may be null. After a failure the model cannot be run. */
bool repack_load(struct model *model, enum weight_loading loading, struct pool *pool,
                 const struct progress *progress, struct error *error);
