/* How a projection is cut into tiles and shared among the workers. A unit of work is a few rows of
 * one matrix times one block of tokens. Each team has its own rows of every matrix. */
#pragma once

#include "engine/model/workspace.h"
#include "engine/threads/partition.h"

/* One row, routed to one expert. */
struct expert_route {
    uint32_t row, expert;
    float weight;
};

struct expert_routing {
    struct expert_route *routes; /* sorted by expert, and then by row */
    struct token_block *blocks;
    size_t block_count;
};

/* Some rows of one matrix times some of the batch's rows, which are called tokens here. In a stack
 * of experts, the rows are counted within one expert and the tokens are routes. */
struct output_tile {
    size_t matrix; /* its index in the projection */
    size_t first_row, rows;
    size_t first_token, tokens;
    struct token_block block; /* that holds those tokens */
    float *outputs[2];        /* [token][stride]; the second only for a pair */
    size_t stride;
};

struct tile_plan {
    const struct forward *forward;
    const struct matrix *matrices; /* of a pair, only the first */
    size_t matrix_count;
    const struct expert_routing *routing; /* null unless they are stacks of experts */
    /* A unit runs its rows through every block. Experts then add to a token's residual in a fixed
     * order, from one thread. */
    bool sums_blocks;
    bool unaligned_rows; /* a tile need not begin at a multiple of ROW_UNIT */
    size_t unit_rows;    /* zero leaves it to the plan */

    /* tile_plan_make fills in the rest, which must start as zeros. */
    size_t blocks;
    size_t tokens, longest; /* in all blocks, and in the largest */
    size_t experts;         /* that have tokens; 1 for a plain matrix */
    struct schedule schedule;
};

void tile_plan_make(struct tile_plan *plan);

/* Calls `run` on each of an item's tiles, which have no outputs yet. */
void tile_plan_visit(const struct tile_plan *plan, size_t item,
                     void (*run)(void *context, struct output_tile *tile), void *context);

/* The block that holds a row of the batch. */
struct token_block tile_plan_row_block(const struct forward *forward, size_t row);

/* The rows of a matrix, or of one expert in a stack. */
static inline size_t tile_plan_rows(const struct matrix *matrix)
{
    return matrix->expert_rows ? matrix->expert_rows : matrix->rows;
}
