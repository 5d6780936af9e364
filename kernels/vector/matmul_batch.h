/* Matmul for many tokens, which is compute-bound. */
#pragma once

#include "kernels/vector/accumulate.h"

enum { BATCH_GROUPS = 4096 }; /* activation groups that fit in the L2 cache */

/* Where a group does not fit in the registers, the compiler would still keep part of it there and
 * spill the sums. Hiding the pointer makes it load each word when it is needed. Bytes are
 * not hidden, so that AVX2 takes their magnitudes once for all tokens. */
INLINE const struct weight_group *from_memory(struct vector_format format,
                                              const struct weight_group *weights)
{
    if (REGISTERS < 32 && format.bits < 8)
        __asm__ volatile("" : "+r"(weights));
    return weights;
}

/* Adds groups [begin, end) of TILES tiles to sums[token][tile]. */
INLINE void batch_tiles(struct vector_format format, const struct matmul_args *args, size_t row,
                        size_t begin, size_t end, fvec *restrict sums)
{
    size_t tokens = args->tokens;
    size_t row_size = quant_size(args->format, args->columns);
    const struct lookahead next_tiles = {PREFETCH_L2, .bytes = row_size * TILES * LANES};
    for (size_t group = begin; group < end; group++) {
        struct weight_group weights[TILES];
        UNROLL
        for (size_t tile = 0; tile < TILES; tile++) {
            size_t index = group / format.groups;
            struct tile_block block = block_at(format, args, row + tile * LANES, 1, index);
            prefetch_group(format, block, index, group % format.groups, next_tiles);
            format.unpack(block, group % format.groups, &weights[tile]);
        }
        const struct activation_group *groups = args->groups + group * args->group_stride;
        size_t token = 0;
        for (; token + BATCH_TOKENS <= tokens; token += BATCH_TOKENS)
            accumulate(format, from_memory(format, weights), TILES, &groups[token], BATCH_TOKENS,
                       &sums[token * TILES]);
        for (; token < tokens; token++)
            accumulate(format, from_memory(format, weights), TILES, &groups[token], 1,
                       &sums[token * TILES]);
    }
}

/* Matmul for many tokens, blocked by columns. Partial sums are kept in `out` between blocks. */
INLINE void batch(struct vector_format format, const struct matmul_args *args)
{
    size_t groups = args->columns / QUANT_GROUP;
    size_t group_block = BATCH_GROUPS / args->tokens / format.groups * format.groups;
    for (size_t begin = 0; begin < groups; begin += group_block) {
        for (size_t row = 0; row < args->rows; row += (size_t)TILES * LANES) {
            fvec sums[TOKEN_BLOCK * TILES];
            float *out = args->out + row;
            for (size_t i = 0; i < args->tokens * TILES; i++) {
                const float *earlier = out + i / TILES * args->out_stride + i % TILES * LANES;
                sums[i] = begin == 0 ? (fvec){0} : load_floats(earlier);
            }
            batch_tiles(format, args, row, begin, min_size(begin + group_block, groups), sums);
            for (size_t i = 0; i < args->tokens * TILES; i++)
                store_floats(out + i / TILES * args->out_stride + i % TILES * LANES, sums[i]);
        }
    }
}
