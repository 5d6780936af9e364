/* The input of a matmul, and how its rows are laid out in blocks of tokens. */
#pragma once

#include "engine/model/arena.h"
#include "kernels/kernels.h"

/* Floats for float matrices, and quantized groups for quantized ones. */
struct activations {
    float *floats;                   /* [row][column] */
    struct activation_group *groups; /* [block of rows][group][row of the block] */
};

struct activations activations_take(struct arena *arena, size_t rows, size_t columns);

/* Up to TOKEN_BLOCK adjacent rows, or routes to one expert, that are multiplied together. */
struct token_block {
    size_t first, count;
    size_t expert;
};

/* A token's first group, and the stride between its groups. */
struct group_place {
    struct activation_group *first;
    size_t stride;
};

/* `token` is an index in the batch, not in the block. */
static inline struct group_place activations_place(struct activations input, size_t columns,
                                                   struct token_block block, size_t token)
{
    return (struct group_place){
        input.groups + block.first * (columns / QUANT_GROUP) + (token - block.first), block.count};
}

void activations_copy_groups(struct group_place from, struct group_place to, size_t columns);
