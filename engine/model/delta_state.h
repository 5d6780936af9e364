/* The state of one head of a DeltaNet: a square matrix that every token updates.
 *
 * An update cannot be undone, so pending rows leave the matrix as it is. A few rows log their
 * updates, and those that are kept are applied when the head next runs, in the pass that reads the
 * matrix anyway. A longer run writes a second matrix, which replaces the first if it is kept. */
#pragma once

#include "engine/model/block.h"
#include "kernels/kernels.h"

struct delta_head {
    alignas(CACHE_LINE) size_t current; /* which of the two matrices */
    size_t logged;                      /* committed updates not yet applied to it */
    float decays[PARTIAL_COMMIT_ROWS];
    /* The log's keys and deltas, [PARTIAL_COMMIT_ROWS][size] each, then the matrices, in strips. */
    alignas(CACHE_LINE) float floats[];
};

/* The bytes that one head's state takes. `size` is the head size. */
size_t delta_head_size(size_t size);

/* Up to PARTIAL_COMMIT_ROWS of a sequence's pending rows. */
struct delta_rows {
    const struct delta_token *tokens;
    size_t count;
    size_t first, pending; /* the index of the first, and the total of pending rows */
};

/* A head's state, with the kernels and the head size. */
struct delta_runner {
    const struct kernels *kernels;
    struct delta_head *head;
    size_t size;
};

/* Resets the state, for position zero. */
void delta_head_clear(struct delta_runner runner);

/* Computes the rows' outputs. Pending rows must be passed in order. `strip` is scratch space for
 * SUM_LANES columns of the matrix. */
void delta_head_run(struct delta_runner runner, const struct delta_rows *rows, float *strip);

/* See struct block_type. */
size_t delta_head_copy(struct delta_runner runner, uint8_t *checkpoint, bool restore);
void delta_head_commit(struct delta_head *head, struct state_commit commit);
