/* Matmul for a few tokens, which is memory-bound. */
#pragma once

#include "kernels/vector/accumulate.h"

enum {
    STREAM_TOKENS = 8,   /* up to this many, a matmul is memory-bound */
    STREAM_AHEAD = 1024, /* bytes prefetched along a tile */
    LANE_AHEAD = 256,    /* bytes prefetched along a row that is read in place */
};

/* Left alone, the compiler gathers a whole block's loads and prefetches into one burst, which costs
 * a fifth of the bandwidth. With one token there are registers for the block's decoded header, so
 * only the loads of values are held back. */
INLINE void keep_groups_apart(struct tile_block *block, size_t tokens)
{
    if (__builtin_constant_p(tokens))
        __asm__ volatile("" : "+r"(block->bytes));
    else
        __asm__ volatile("" ::: "memory");
}

/* Runs along some tiles at once, and sets sums[token][tile]. Tiles, or else the lanes of a tile
 * that is read in place, are `run` rows apart. */
INLINE void stream_tiles(struct vector_format format, const struct matmul_args *args, size_t tokens,
                         struct lookahead ahead, size_t row, size_t run, fvec *restrict sums)
{
    const struct activation_group *groups = args->groups;
    size_t tiles = format.in_place ? 1 : TILES;
    for (size_t i = 0; i < tokens * tiles; i++)
        sums[i] = (fvec){0};
    for (size_t index = 0; index < args->columns / QUANT_GROUP / format.groups; index++) {
        struct tile_block blocks[TILES];
        UNROLL
        for (size_t tile = 0; tile < tiles; tile++)
            blocks[tile] = block_at(format, args, row + tile * run, run, index);
        UNROLL
        for (size_t group = 0; group < format.groups; group++, groups += args->group_stride) {
            struct weight_group weights[TILES];
            UNROLL
            for (size_t tile = 0; tile < tiles; tile++) {
                if (format.groups > 1)
                    keep_groups_apart(&blocks[tile], tokens);
                prefetch_group(format, blocks[tile], index, group, ahead);
                format.unpack(blocks[tile], group, &weights[tile]);
            }
            for (size_t token = 0; token < tokens; token++)
                accumulate(format, weights, tiles, &groups[token], 1, &sums[token * tiles]);
        }
    }
}

/* Interleaved weights: the rows are cut into runs, which are read side by side. */
INLINE void stream_interleaved(struct vector_format format, const struct matmul_args *args,
                               size_t tokens, enum prefetch_kind kind)
{
    const struct lookahead ahead = {
        kind, STREAM_AHEAD, .end = (uintptr_t)block_at(format, args, args->rows, 0, 0).bytes};
    size_t run = args->rows / TILES;
    for (size_t row = 0; row < run; row += LANES) {
        fvec sums[STREAM_TOKENS * TILES];
        stream_tiles(format, args, tokens, ahead, row, run, sums);
        for (size_t i = 0; i < tokens * TILES; i++)
            store_floats(args->out + i / TILES * args->out_stride + i % TILES * run + row, sums[i]);
    }
}

/* The rows that each lane reads next, of the `rows` that are left. Lanes that are a multiple of
 * half a page apart would map to one or two cache sets, so such a run is split into two of odd
 * length. */
INLINE size_t lane_run(size_t rows, size_t row_size)
{
    size_t run = rows / LANES;
    return run * row_size % 2048 == 0 ? run / 2 | 1 : run;
}

/* Weights in their stored layout: each lane reads its own run of rows. */
INLINE void stream_in_place(struct vector_format format, const struct matmul_args *args,
                            size_t tokens)
{
    const struct lookahead ahead = {PREFETCH_L1, .bytes = LANE_AHEAD};
    size_t row_size = quant_size(args->format, args->columns);
    for (size_t done = 0, run = 0; done < args->rows; done += run * LANES) {
        run = lane_run(args->rows - done, row_size);
        for (size_t row = done; row < done + run; row++) {
            fvec sums[STREAM_TOKENS];
            stream_tiles(format, args, tokens, ahead, row, run, sums);
            for (size_t i = 0; i < tokens * LANES; i++)
                args->out[i / LANES * args->out_stride + i % LANES * run + row] =
                    sums[i / LANES][i % LANES];
        }
    }
}

/* Matmul for a few tokens. One token is specialized, so that its sums stay in registers and its
 * loop has no branch. */
INLINE void stream(struct vector_format format, const struct matmul_args *args)
{
    enum prefetch_kind kind = stream_prefetch(args->tokens);
    if (format.in_place && args->tokens == 1)
        stream_in_place(format, args, 1);
    else if (format.in_place)
        stream_in_place(format, args, args->tokens);
    else if (args->tokens != 1)
        stream_interleaved(format, args, args->tokens, kind);
    else if (kind == PREFETCH_NONE)
        stream_interleaved(format, args, 1, PREFETCH_NONE);
    else if (kind == PREFETCH_SPREAD)
        stream_interleaved(format, args, 1, PREFETCH_SPREAD);
    else
        stream_interleaved(format, args, 1, PREFETCH_L1);
}
