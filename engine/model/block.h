/* A layer is a mixer, which works across positions, then an FFN and perhaps a per-layer embedding,
 * which work on each position alone. Each type of block has one file, and model_load.c chooses
 * among them. */
#pragma once

#include "engine/model/cache_type.h"
#include "engine/model/shape.h"

struct arena;
struct block;
struct forward;
struct loader;

enum {
    CHECKPOINTS_MAX = 4,
    PARTIAL_COMMIT_ROWS = 16, /* the most pending rows that can be committed in part */
};

struct sequence_config {
    size_t capacity; /* in tokens */
    size_t batch;    /* the most rows that may be pending */
    enum cache_type key_type, value_type;
};

/* The size of a mixer's state for one sequence. The state starts as zeros, and is not cleared when
 * the sequence returns to position 0. The first two sizes are multiples of CACHE_LINE. */
struct state_layout {
    size_t chunk_size;      /* for each ATTENTION_CHUNK positions; any prefix of them stays valid */
    size_t fixed_size;      /* overwritten as the sequence grows: a ring, or a recurrent state */
    size_t checkpoint_size; /* the most that a copy of the fixed part takes */
    size_t undo_limit;      /* how many of its latest positions the fixed part can drop */
};

struct block_state {
    const struct block *block;
    const struct sequence_config *config;
    struct state_layout layout;
    uint8_t *chunks, *fixed;
    size_t chunk_stride;
};

/* Copies state to a checkpoint, or back if `restore` is set. Returns `size`. */
static inline size_t state_copy_bytes(void *state, uint8_t *checkpoint, size_t size, bool restore)
{
    memcpy(restore ? state : checkpoint, restore ? checkpoint : state, size);
    return size;
}

/* After `length` positions, `pending` rows were run, and the first `kept` of them stay. */
struct state_commit {
    size_t length, pending, kept;
};

struct block_type {
    size_t weights_size;
    /* Fills the block's zeroed weights. */
    bool (*load)(struct block *block, struct loader *loader);
    /* Takes the buffers that `forward` will take, from an arena that only adds up their sizes. */
    void (*measure)(struct forward *forward, struct arena *scratch);
    /* Runs the pass's rows through its current block. False if the pass was cancelled. */
    bool (*forward)(struct forward *forward, struct arena *scratch);

    /* Mixers only. */
    struct state_layout (*state_layout)(const struct block *block,
                                        const struct sequence_config *config);
    /* Copies the fixed state as it is after `length` positions to a checkpoint, or back from one.
     * Returns the bytes of the checkpoint that it used. */
    size_t (*copy_state)(const struct block_state *state, size_t length, uint8_t *checkpoint,
                         bool restore);
    /* Applies the kept rows, of which there is at least one. Null if `forward` has done so
     * already. */
    void (*commit)(const struct block_state *state, struct state_commit commit);
};

struct block {
    const struct block_type *type; /* null if the layer has no such block */
    const struct layer_shape *shape;
    float *norm;        /* of its input */
    float *post_norm;   /* of its output, before that is added to the residual; may be null */
    float output_scale; /* then multiplies the whole residual; needs a post_norm */
    size_t input_width; /* of the widest source of its projections */
    void *weights;
};
