/* Products of quantized weights. Each row has a lane, and four activations at a time are sent to
 * all lanes, so no sum crosses lanes and each output is the portable kernel's chain. A group of
 * weights is unpacked once and meets every token before the next one does. */
#pragma once

#include "kernels/vector/unpack.h"

#ifndef STREAMS_
#define STREAMS_ 4
#endif
#ifndef AHEAD_
#define AHEAD_ 1024
#endif
#ifndef LAHEAD_
#define LAHEAD_ 256
#endif
#ifndef CHUNK_
#define CHUNK_ 32
#endif
enum {
    STREAM_TOKENS = 8,     /* up to here, a product is limited by memory */
    STREAMS = STREAMS_,    /* places that a thread reads at once, to keep more of the memory busy */
    STREAM_AHEAD = AHEAD_, /* bytes prefetched in each */
    LANE_AHEAD = LAHEAD_,  /* the same where each lane is a stream */
    BATCH_GROUPS = CHUNK_, /* of a block of tokens: what stays in the second-level cache */
};

/* Continues sums[token * tiles + tile] over one group, for a register tile of constant size. */
INLINE void accumulate(struct layout layout, const struct weight_group *weights, size_t tiles,
                       const struct activation_group *groups, size_t tokens, fvec *sums)
{
    size_t span_words = GROUP_WORDS / layout.spans;
    UNROLL
    for (size_t span = 0; span < layout.spans; span++) {
        struct dot dots[BATCH_TOKENS * BATCH_TILES];
        UNROLL
        for (size_t i = 0; i < tokens * tiles; i++)
            dots[i] = (struct dot){.sum = splat_bits(groups[i / tiles].starts[layout.zero + span])};
        UNROLL
        for (size_t word = span * span_words; word < (span + 1) * span_words; word++) {
            UNROLL
            for (size_t i = 0; i < tokens * tiles; i++)
                dot_add(&dots[i], weights[i % tiles].words[word], groups[i / tiles].values, word,
                        layout.bits);
        }
        UNROLL
        for (size_t i = 0; i < tokens * tiles; i++) {
            const struct activation_group *group = &groups[i / tiles];
            /* The sum is ROUNDER plus the dot product, and ROUNDER times a scale is exact. */
            fvec scale = weights[i % tiles].scales[span];
            fvec scaled = fused((fvec)dots[i].sum, scale, scale * -ROUNDER);
            fvec sum = fused(scaled, splat(group->scale), sums[i]);
            if (layout.has_offsets) {
                float total = layout.spans == 1 ? group->total : activation_half_total(group, span);
                sum = fused(weights[i % tiles].offsets[span], splat(total), sum);
            }
            sums[i] = sum;
        }
    }
}

/* Asks for as many bytes as one group of a tile has, further on. */
INLINE void prefetch_group(struct layout layout, struct tile_block block, size_t index,
                           size_t group)
{
    if (layout.in_place) {
        /* A line holds two blocks of a row, so the halves of the lanes take turns. */
        const uint8_t *first = block.bytes + index % 2 * (LANES / 2) * block.lane_stride;
        UNROLL
        for (size_t lane = 0; lane < LANES / 2; lane++)
            prefetch(first + lane * block.lane_stride, LANE_AHEAD);
        return;
    }
    size_t size = layout.block_size * LANES / layout.groups;
    /* A block's groups are not read in the order of their bytes. */
    size_t ahead = STREAM_AHEAD + (layout.groups > 1 ? layout.block_size * LANES / 2 : 0);
    UNROLL
    for (size_t line = 0; line < size; line += LINE_SIZE)
        prefetch(block.bytes, ahead + group * size + line);
}

/* Runs along some tiles at once, `spacing` bytes apart. Adds to sums[stream][token]. */
INLINE void stream_tiles(struct layout layout, const struct product *product,
                         struct tile_block first, size_t streams, size_t spacing,
                         fvec sums[][STREAM_TOKENS])
{
    size_t tokens = product->tokens;
    size_t blocks = product->columns / QUANT_GROUP / layout.groups;
    const struct activation_group *groups = product->groups;
    for (size_t index = 0; index < blocks; index++) {
        UNROLL
        for (size_t group = 0; group < layout.groups; group++, groups += tokens) {
            for (size_t stream = 0; stream < streams; stream++) {
                struct tile_block block = {first.bytes + stream * spacing, first.lane_stride};
                struct weight_group weights;
                prefetch_group(layout, block, index, group);
                layout.unpack(block, group, &weights);
                for (size_t token = 0; token < tokens; token++)
                    accumulate(layout, &weights, 1, &groups[token], 1, &sums[stream][token]);
            }
        }
        first.bytes += layout.block_size * (layout.in_place ? 1 : LANES);
    }
}

/* A few tokens, interleaved weights: the rows are cut into runs, which are read side by side. */
INLINE void stream_interleaved(struct layout layout, const struct product *product)
{
    size_t tile_size = quant_size(product->format, product->columns) * LANES;
    size_t tiles = product->rows / LANES;
    size_t run = (tiles + STREAMS - 1) / STREAMS;
    for (size_t tile = 0; tile < run; tile++) {
        size_t streams = (tiles - tile + run - 1) / run;
        fvec sums[STREAMS][STREAM_TOKENS];
        for (size_t stream = 0; stream < streams; stream++)
            memset(sums[stream], 0, product->tokens * sizeof(fvec));
        struct tile_block first = {product->weights + tile * tile_size, 0};
        stream_tiles(layout, product, first, streams, run * tile_size, sums);
        for (size_t stream = 0; stream < streams; stream++) {
            float *out = product->out + (stream * run + tile) * LANES;
            for (size_t token = 0; token < product->tokens; token++)
                store_floats(out + token * product->out_stride, sums[stream][token]);
        }
    }
}

/* A few tokens, weights as they are stored: each lane reads a run of rows of its own. */
INLINE void stream_in_place(struct layout layout, const struct product *product)
{
    size_t row_size = quant_size(product->format, product->columns);
    size_t run = product->rows / LANES;
    for (size_t row = 0; row < run; row++) {
        fvec sums[1][STREAM_TOKENS];
        memset(sums, 0, product->tokens * sizeof(fvec));
        struct tile_block first = {product->weights + row * row_size, run * row_size};
        stream_tiles(layout, product, first, 1, 0, sums);
        for (size_t token = 0; token < product->tokens; token++) {
            for (size_t lane = 0; lane < LANES; lane++)
                product->out[token * product->out_stride + lane * run + row] = sums[0][token][lane];
        }
    }
}

/* Adds groups [begin, end) of BATCH_TILES tiles to sums[token][tile]. */
INLINE void batch_tiles(struct layout layout, const struct product *product, size_t row,
                        size_t begin, size_t end, fvec *restrict sums)
{
    size_t tokens = product->tokens;
    size_t row_size = quant_size(product->format, product->columns);
    for (size_t group = begin; group < end; group++) {
        size_t index = group / layout.groups;
        size_t offset = index * layout.block_size * (layout.in_place ? 1 : LANES);
        struct weight_group weights[BATCH_TILES];
        UNROLL
        for (size_t tile = 0; tile < BATCH_TILES; tile++) {
            const uint8_t *start = product->weights + (row + tile * LANES) * row_size;
            struct tile_block block = {start + offset, row_size};
            prefetch_group(layout, block, index, group % layout.groups);
            layout.unpack(block, group % layout.groups, &weights[tile]);
        }
        const struct activation_group *groups = product->groups + group * tokens;
        size_t token = 0;
        for (; token + BATCH_TOKENS <= tokens; token += BATCH_TOKENS)
            accumulate(layout, weights, BATCH_TILES, &groups[token], BATCH_TOKENS,
                       &sums[token * BATCH_TILES]);
        for (; token < tokens; token++)
            accumulate(layout, weights, BATCH_TILES, &groups[token], 1, &sums[token * BATCH_TILES]);
    }
}

/* Many tokens: all the rows meet one stretch of columns, and their sums wait in `out` for the next.
 */
INLINE void batch(struct layout layout, const struct product *product)
{
    size_t groups = product->columns / QUANT_GROUP;
    for (size_t begin = 0; begin < groups; begin += BATCH_GROUPS) {
        for (size_t row = 0; row < product->rows; row += (size_t)BATCH_TILES * LANES) {
            fvec sums[TOKEN_BLOCK][BATCH_TILES];
            float *out = product->out + row;
            if (begin == 0)
                memset(sums, 0, product->tokens * sizeof *sums);
            for (size_t token = 0; begin > 0 && token < product->tokens; token++)
                memcpy(sums[token], out + token * product->out_stride, sizeof *sums);
            batch_tiles(layout, product, row, begin, least(begin + BATCH_GROUPS, groups),
                        (fvec *)sums);
            for (size_t token = 0; token < product->tokens; token++)
                memcpy(out + token * product->out_stride, sums[token], sizeof *sums);
        }
    }
}

#define DEFINE_PRODUCTS(type, name, ...)                             \
    static void stream_##name(const struct product *product)         \
    {                                                                \
        const struct layout layout = {unpack_##name, __VA_ARGS__};   \
        if (layout.in_place)                                         \
            stream_in_place(layout, product);                        \
        else                                                         \
            stream_interleaved(layout, product);                     \
    }                                                                \
    static void batch_##name(const struct product *product)          \
    {                                                                \
        batch((struct layout){unpack_##name, __VA_ARGS__}, product); \
    }
VECTOR_LAYOUTS(DEFINE_PRODUCTS)

static void multiply_quantized(const struct product *product)
{
#define PRODUCTS_ROW(type, name, ...) [type] = {stream_##name, batch_##name},
    static void (*const products[QUANT_TYPE_LIMIT][2])(const struct product *) = {
        VECTOR_LAYOUTS(PRODUCTS_ROW)};
    products[product->format->type][product->tokens > STREAM_TOKENS](product);
}
