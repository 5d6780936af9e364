/* The buffers and state of a forward pass, and the dispatch helpers that blocks are built from. */
#pragma once

#include "engine/model/activations.h"
#include "engine/model/rope.h"
#include "engine/model/sequence.h"
#include "engine/profile/counters.h"
#include "engine/threads/pool.h"

enum {
    /* Up to this many rows, repeating a little work in each thread is faster than a barrier. */
    FEW_ROWS = 4,
    ITEM_OUTPUTS = 256 * TOKEN_BLOCK, /* the most that one item of a matmul computes */
};

/* The rows of one sequence are adjacent, and continue it. */
struct batch_row {
    struct sequence *sequence;
    size_t position;
    int32_t token;
    bool wants_logits;
    float *hidden; /* receives the state that the logits come from, for a drafting head; or null */
    const float *previous_hidden; /* a drafting head's input: the previous position's state */
};

/* Adjacent rows of one sequence. */
struct row_run {
    size_t first, count;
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

struct worker_scratch {
    alignas(CACHE_LINE) struct matmul_context matmul;
    struct activations input;    /* of FEW_ROWS */
    uint64_t input_serial;       /* of the dispatch that `input` was made for */
    struct activations gathered; /* of one expert's block of tokens */
    float *outputs[2];           /* each holds ITEM_OUTPUTS, and a slice of queries */
    uint16_t *expanded[2];       /* a chunk of keys and one of values */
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

    /* The running pass. It drops the rows that want no output once all states are written. */
    const struct forward_batch *batch;
    struct batch_row *rows;
    size_t count;
    size_t layer; /* outside the layers, their count */
    const struct block *block;
    uint64_t serial;  /* of the latest dispatch */
    bool is_planning; /* since that dispatch, time has only gone to planning the next */

    float *residual;     /* [row][width] */
    float *embedded;     /* the same before the first layer; only with per-layer embeddings */
    float *block_output; /* the same, until its post_norm is applied */
    struct rope_rotation *rotations[ROPE_KINDS]; /* [row][pair] */
    struct activations input;
    struct arena block_scratch; /* each block takes its buffers from a copy of this */
    float *logits;              /* [row][logit_stride] */
    size_t logit_stride;
};

/* Allocates every buffer in `forward->arena`, sized for the model, the pool and the limits. */
bool workspace_reserve(struct forward *forward, struct error *error);

static inline struct rope_rotation *workspace_rotations(const struct forward *forward,
                                                        enum rope_kind kind, size_t row)
{
    return forward->rotations[kind] + row * (forward->shape->ropes[kind].size / 2);
}

/* Runs the job on the pool and profiles it in the zone, after filling in the fields of both that
 * come from the pass. False if the pass was cancelled. */
bool workspace_dispatch(struct forward *forward, struct pool_job job, struct profile_zone zone);

/* Dispatches one item for each row. */
bool workspace_for_each_row(struct forward *forward, void (*run)(void *, size_t, size_t),
                            void *context, struct profile_zone zone);

struct range_job {
    void (*run)(void *context, struct unit_range range, size_t worker);
    void *context;
    size_t units;   /* of about equal cost */
    size_t largest; /* the most units in a range */
};

/* Dispatches ranges of units; slower cores get shorter ones. */
bool workspace_for_ranges(struct forward *forward, const struct range_job *job,
                          struct profile_zone zone);

/* residual += weight * output, for `count` elements of one row. */
void workspace_add_residual(const struct forward *forward, size_t row, size_t first,
                            const float *output, float weight, size_t count);

static inline bool row_wants_output(const struct batch_row *row)
{
    return row->wants_logits || row->hidden;
}

/* Whether the current layer is the last that writes a state. Once its mixer has done so, the rows
 * that need no output can be dropped. */
static inline bool workspace_may_drop_rows(const struct forward *forward)
{
    return forward->layer + 1 == forward->model->stateful_layers;
}

void workspace_keep_rows(struct forward *forward, bool (*wanted)(const struct batch_row *));

/* The current block's state in a row's sequence. */
static inline const struct block_state *workspace_state(const struct forward *forward, size_t row)
{
    return &forward->rows[row].sequence->states[forward->block->shape->state];
}

/* Cuts the rows into runs of consecutive positions. Returns how many. */
size_t workspace_find_runs(const struct forward *forward, struct row_run *runs);
