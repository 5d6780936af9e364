/* Scaled dot-product attention over the KV caches. The context is divided into chunks at fixed
 * positions. Each chunk gets its own softmax, and a query's chunks are merged in order, so the
 * result does not depend on the threads. */
#pragma once

#include "engine/model/kv_cache.h"
#include "engine/model/workspace.h"

/* Unnormalized outputs and softmax terms, for each query. */
struct softmax_results {
    float *out;
    struct softmax_part *parts;
};

struct attention_pass {
    struct forward *forward;
    const struct layer_shape *shape;
    size_t group;       /* the query heads that share a KV head */
    float *queries;     /* [kv head][row][head of its group][head_size] */
    float *attended;    /* [row][head][head_size] */
    float *gates;       /* the same, before their sigmoid; null if there are none */
    const float *sinks; /* [head]; may be null */
    struct row_run *runs;
    struct run_plan *plans; /* [run] */
    struct attention_worker *workers;
    struct softmax_results chunk_results; /* of the runs that are split by chunk */
    size_t merge_queries, merge_items;    /* of those runs */
};

/* A pass with buffers sized for the current block. */
struct attention_pass attend_take_buffers(struct forward *forward, struct arena *arena);

static inline float *queries_at(const struct attention_pass *pass, size_t kv_head, size_t row)
{
    size_t index = kv_head * pass->forward->batch->count + row;
    return pass->queries + index * pass->group * pass->shape->head_size;
}

static inline struct kv_head kv_head_of(const struct forward *forward, size_t row, size_t head,
                                        enum kv_side side)
{
    return (struct kv_head){workspace_state(forward, row), head, side};
}

static inline float *gates_at(const struct attention_pass *pass, size_t row, size_t head)
{
    return pass->gates + (row * pass->shape->heads + head) * pass->shape->head_size;
}

/* Fills `attended`. False if the pass was cancelled. */
bool attend(struct attention_pass *pass);
