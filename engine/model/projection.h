/* A dispatch of matmuls, with the steps before and after them. */
#pragma once

#include "engine/model/tile_plan.h"

/* Matmuls that share an input and a dispatch. The steps before them (norm, quantization) and after
 * them (RoPE, activation, residual) are fused in, to run while the data is in the CPU's cache. */
struct projection {
    enum profile_op op;
    float *source;               /* [row][column] */
    const float *norm;           /* applied to the source first; may be null */
    struct activations prepared; /* the input if there is no source */
    const struct matrix *matrices;
    size_t count;
    bool paired;      /* two matrices whose tiles are finished together, as gate and up */
    size_t unit_rows; /* a tile has a multiple of this many rows; zero for the usual */
    const struct expert_routing *routing; /* null unless the matrices are stacks of experts */

    /* The tiles go to `finish`, or else to `outputs`, or else they are the block's output. */
    void (*finish)(void *context, const struct output_tile *tile);
    void *context;
    bool unaligned_rows;      /* `finish` takes tiles that do not begin at a multiple of ROW_UNIT */
    float *outputs[4];        /* [matrix][row][row of the matrix]; experts add to theirs */
    const float *row_weights; /* multiply what is added to the residual; may be null */
};

/* False if the pass was cancelled. */
bool projection_run(struct forward *forward, const struct projection *projection);
