/* What the steps of a forward pass share. Only this folder sees it. */
#pragma once

#include "engine/model/forward.h"
#include "engine/model/rope.h"

enum {
    /* Up to this many rows, a step would rather repeat a little work than wait at a barrier. */
    FEW_ROWS = 4,
    ITEM_OUTPUTS = 256 * TOKEN_BLOCK, /* the most that one item of a product computes */
    RUN_QUERIES = 48,                 /* about as many as share one pass over a KV head's cache */
};

/* The input of a product, in the forms that its matrices need. */
struct activations {
    float *floats;                   /* [row][column] */
    struct activation_group *groups; /* [block of rows][group][row of the block] */
};

/* One thread's own memory. */
struct scratch {
    alignas(CACHE_LINE) struct matmul_context matmul_context;
    struct activations input;    /* of FEW_ROWS */
    uint64_t input_serial;       /* of the dispatch that `input` was made for */
    struct activations gathered; /* of one expert's block */
    float *outputs[2];           /* ITEM_OUTPUTS each */
    uint16_t *expanded[CACHE_SIDES];
    uint16_t *visible, *expired;
    struct softmax_part *parts, *totals;
};

/* Neighbouring rows of one cache, which attend together. */
struct row_run {
    size_t first, count;
};

/* One token's passage through one expert. */
struct visit {
    uint32_t row, expert;
    float share; /* of the expert in the token's result */
};

/* Up to TOKEN_BLOCK neighbouring rows, or visits to one expert, which are multiplied together. */
struct token_block {
    size_t first, count;
    size_t expert;
};

struct forward {
    const struct model *model;
    const struct shape *shape;
    const struct kernels *kernels;
    struct pool *pool;
    struct profile *profile;
    struct arena arena;
    struct scratch *scratch; /* [thread] */
    double *frequencies[ROPE_KINDS];

    /* The pass that is running. Its last layer goes on with only the rows that want logits. */
    const struct batch *batch;
    struct batch_row *rows;
    size_t count;
    size_t layer;    /* past the last, outside the layers */
    uint64_t serial; /* of the latest dispatch */

    float *residual;                     /* [row][width] */
    float *block_output;                 /* the same: a result that awaits its norm */
    struct rope_turn *turns[ROPE_KINDS]; /* [row][pair] */
    float *queries;                      /* [kv head][row][head of its group][head_size] */
    float *attended;                     /* [row][head][head_size] */
    struct activations input;
    struct activations hidden;
    float *logits; /* [row][logit_stride] */
    size_t logit_stride;

    /* For attention. */
    struct row_run *runs;
    float *chunk_outputs;             /* [chunk][query][head_size], of FEW_ROWS */
    struct softmax_part *chunk_parts; /* [chunk][query] */
    atomic_size_t *chunks_done;       /* [kv head][run] */

    /* For experts. */
    float *affinities;     /* [row][expert], padded as the logits are */
    struct visit *choices; /* [row][expert used] */
    struct visit *visits;  /* the same, in the order of the experts */
    size_t *visit_ends;    /* [expert] */
    struct token_block *expert_blocks;
    size_t expert_block_count;
};

struct step {
    enum profile_op op;
    void (*run)(void *context, size_t item, size_t worker);
    void *context;
    size_t items;
    uint64_t bytes, operations;
    uint64_t formats; /* a bit for each type of the weights that it reads */
    bool blas;
};

/* Runs a step on the pool, and counts its time. False if the pass was cancelled. */
bool workspace_dispatch(struct forward *forward, struct step step);

/* Where a row's first group is, and how far apart its groups are. */
struct group_place {
    struct activation_group *first;
    size_t stride;
};

static inline struct group_place place_groups(struct activation_group *groups, size_t columns,
                                              size_t rows, size_t row)
{
    size_t block = row - row % TOKEN_BLOCK;
    return (struct group_place){groups + block * (columns / QUANT_GROUP) + row % TOKEN_BLOCK,
                                size_min(rows - block, TOKEN_BLOCK)};
}

static inline const struct layer *current_layer(const struct forward *forward)
{
    return &forward->model->layers[forward->layer];
}

static inline size_t rope_kind_count(const struct shape *shape)
{
    return shape->architecture->local_rope ? ROPE_KINDS : 1;
}

static inline size_t affinity_stride(const struct shape *shape)
{
    return size_round_up(shape->experts, ROW_UNIT);
}

static inline size_t run_rows_limit(const struct shape *shape)
{
    return size_max(RUN_QUERIES / shape_group(shape), 1);
}

/* The queries of one KV head and one row. */
static inline float *queries_at(const struct forward *forward, size_t kv_head, size_t row)
{
    size_t size = shape_group(forward->shape) * forward->shape->head_size;
    return forward->queries + (kv_head * forward->batch->count + row) * size;
}
