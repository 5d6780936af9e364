/* The state of a forward pass, and the steps that blocks are built from. */
#pragma once

#include "engine/model/rope.h"
#include "engine/model/sequence.h"
#include "engine/profile/counters.h"
#include "engine/threads/pool.h"

enum {
    /* Up to this many rows, repeating a little work in each thread is faster than a barrier. */
    FEW_ROWS = 4,
    ITEM_OUTPUTS = 256 * TOKEN_BLOCK, /* the most that one item of a matmul computes */
};

/* The rows of one sequence come in order and continue it. */
struct batch_row {
    struct sequence *sequence;
    size_t position;
    int32_t token;
    bool wants_logits;
};

struct forward_batch {
    const struct batch_row *rows;
    size_t count;
    size_t decode_rows; /* the profile counts this many first rows as decode, the rest as prefill */
    const struct cancel *cancel;     /* may be null */
    const struct progress *progress; /* reported after each layer; may be null */
};

struct forward_limits {
    size_t rows;       /* in a batch */
    size_t logit_rows; /* of those, that want logits */
    size_t context;    /* of the largest sequence */
};

/* The input of a matmul, in the forms that its matrices need. */
struct activations {
    float *floats;                   /* [row][column] */
    struct activation_group *groups; /* [block of rows][group][row of the block] */
};

struct worker_scratch {
    alignas(CACHE_LINE) struct matmul_context matmul;
    struct activations input;    /* of FEW_ROWS */
    uint64_t input_serial;       /* of the dispatch that `input` was made for */
    struct activations gathered; /* of one expert's block of tokens */
    float *outputs[2];           /* each holds ITEM_OUTPUTS, and all heads of a row */
    uint16_t *expanded[2];       /* a chunk of keys and one of values; only ever finite halves */
};

struct forward {
    const struct model *model;
    const struct shape *shape;
    const struct kernels *kernels;
    struct pool *pool;
    struct profile *profile;
    struct forward_limits limits;
    struct arena arena;
    struct worker_scratch *scratch; /* [thread] */
    double *frequencies[ROPE_KINDS];

    /* The running pass. The last layer drops the rows that want no logits. */
    const struct forward_batch *batch;
    struct batch_row *rows;
    size_t count;
    size_t layer; /* outside the layers, their count */
    const struct block *block;
    uint64_t serial; /* of the latest dispatch */

    float *residual;                             /* [row][width] */
    float *block_output;                         /* the same, until its post_norm is applied */
    struct rope_rotation *rotations[ROPE_KINDS]; /* [row][pair] */
    struct activations input;
    struct arena block_scratch; /* each block takes its buffers from a copy of this */
    float *logits;              /* [row][logit_stride] */
    size_t logit_stride;
};

struct activations workspace_take_activations(struct arena *arena, size_t rows, size_t columns);

static inline struct rope_rotation *workspace_rotations(const struct forward *forward,
                                                        enum rope_kind kind, size_t row)
{
    return forward->rotations[kind] + row * (forward->shape->ropes[kind].size / 2);
}

/* Runs the job on the pool, and counts its time in the zone. Fills in what both have from the pass.
 * False if the pass was cancelled. */
bool workspace_dispatch(struct forward *forward, struct pool_job job, struct profile_zone zone);

/* residual += weight * output, for `count` elements of one row. */
void workspace_add_residual(const struct forward *forward, size_t row, size_t first,
                            const float *output, float weight, size_t count);

/* Keeps only the rows that want logits. The last mixer may call it after updating its state. */
void workspace_keep_logit_rows(struct forward *forward);

/* One row, routed to one expert. */
struct expert_route {
    uint32_t row, expert;
    float weight;
};

/* Up to TOKEN_BLOCK adjacent rows, or routes to one expert, that are multiplied together. */
struct token_block {
    size_t first, count;
    size_t expert;
};

struct expert_routing {
    struct expert_route *routes; /* sorted by expert */
    struct token_block *blocks;
    size_t block_count;
};

/* Some rows of one matrix times a block of the batch's rows, which are called tokens here. In a
 * stack of experts, the rows are counted within one expert and the tokens are routes. */
struct output_tile {
    size_t matrix; /* its index in the projection */
    size_t first_row, rows;
    size_t first_token, tokens;
    float *outputs[2]; /* [token][stride]; the second only for a pair */
    size_t stride;
};

/* Matmuls that share an input and a dispatch. The steps before them (norm, quantization) and after
 * them (RoPE, activation, residual) are fused in, to run while the data is in the CPU's cache. */
struct projection {
    enum profile_op op;
    float *source;               /* [row][column] */
    const float *norm;           /* applied to the source first; may be null */
    struct activations prepared; /* the input if there is no source */
    const struct matrix *matrices;
    size_t count;
    bool paired;      /* two matrices, whose same rows are needed together */
    size_t unit_rows; /* a tile has a multiple of this many rows; zero for ROW_UNIT */
    const struct expert_routing *routing; /* null unless the matrices are stacks of experts */
    /* Receives each tile. If null, the tiles are the block's output. */
    void (*finish)(void *context, const struct output_tile *tile);
    void *context;
};

/* False if the pass was cancelled. */
bool workspace_project(struct forward *forward, const struct projection *projection);
