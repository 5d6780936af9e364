/* One dispatch of matrix products, with what comes before them (a norm, quantization) and after
 * (RoPE, an activation, a residual) done by the thread that has the numbers in its cache. */
#pragma once

#include "engine/model/workspace.h"

/* Some rows of one matrix, times a block of the batch's rows, which are called tokens here.
 * For a stack of experts, the rows are counted within one expert and the tokens are its visits. */
struct piece {
    size_t matrix; /* its index in the projection */
    size_t first_row, rows;
    size_t first_token, tokens;
    float *outputs[2]; /* [token][stride]; the second only for a pair */
    size_t stride;
};

struct projection {
    enum profile_op op;
    float *source;     /* [row][column]; null takes the workspace's hidden activations */
    const float *norm; /* applied to the source first; may be null */
    const struct matrix *matrices;
    size_t count;
    bool paired;      /* two matrices, whose same rows are needed together */
    size_t unit_rows; /* a piece has a multiple of this many rows; zero for ROW_UNIT */
    void (*finish)(struct forward *forward, const struct piece *piece);
};

/* False if the pass was cancelled. */
bool projection_run(struct forward *forward, const struct projection *projection);
