/* The step that every matmul of quantized weights is made of. Each row has a lane, and four
 * activations at a time are broadcast to all lanes, so no sum crosses lanes and each has the
 * portable kernel's order. A group of weights is unpacked once and used for every token before the
 * next group is. */
#pragma once

#include "kernels/vector/unpack.h"

enum { TILES = 2 }; /* tiles that share each broadcast of activations */

/* A row of QUANT_FORMATS, as compile-time constants for the tile loops. */
struct vector_format {
    void (*unpack)(struct tile_block block, size_t group, struct weight_group *out);
    size_t block_size;
    size_t groups; /* in a block */
    size_t spans;  /* in a group */
    size_t bits;   /* of a value */
    uint32_t zero; /* the value that stands for 0 */
    bool has_offsets;
    bool in_place; /* read as it is stored, not interleaved */
};

/* The initial value of a span's integer sum, which cancels the zero point. Activations store it for
 * some zero points; the others are multiples of 16, or of 32 for half a group. */
INLINE uvec dot_start(struct vector_format format, const struct activation_group *group,
                      size_t span)
{
    enum zero_point known = format.spans == 2    ? ZERO_32_LOW
                            : format.zero == 0   ? ZERO_NONE
                            : format.zero == 8   ? ZERO_8
                            : format.zero == 128 ? ZERO_128
                                                 : ZERO_16;
    uint32_t multiple = known == ZERO_32_LOW ? format.zero / 32
                        : known == ZERO_16   ? format.zero / 16
                                             : 1;
    return (splat_bits(group->starts[known + span]) - ROUNDER_BITS) * multiple + ROUNDER_BITS;
}

/* Adds one group to sums[token * tiles + tile], for a register tile of constant size. */
INLINE void accumulate(struct vector_format format, const struct weight_group *weights,
                       size_t tiles, const struct activation_group *groups, size_t tokens,
                       fvec *sums)
{
    size_t span_words = GROUP_WORDS / format.spans;
    UNROLL
    for (size_t span = 0; span < format.spans; span++) {
        struct dot dots[BATCH_TOKENS * TILES];
        UNROLL
        for (size_t i = 0; i < tokens * tiles; i++)
            dots[i] = (struct dot){.sum = dot_start(format, &groups[i / tiles], span)};
        UNROLL
        for (size_t word = span * span_words; word < (span + 1) * span_words; word++) {
            UNROLL
            for (size_t i = 0; i < tokens * tiles; i++)
                dot_add(&dots[i], weights[i % tiles].words[word], groups[i / tiles].values, word,
                        format.bits);
        }
        UNROLL
        for (size_t i = 0; i < tokens * tiles; i++) {
            const struct activation_group *group = &groups[i / tiles];
            /* The sum is ROUNDER plus the dot product, and ROUNDER times a scale is exact. */
            fvec scale = weights[i % tiles].scales[span];
            fvec scaled = fmadd((fvec)dots[i].sum, scale, scale * -ROUNDER);
            fvec sum = fmadd(scaled, splat(group->scale), sums[i]);
            if (format.has_offsets) {
                float total = format.spans == 1 ? group->total : activation_half_total(group, span);
                sum = fmadd(weights[i % tiles].offsets[span], splat(total), sum);
            }
            sums[i] = sum;
        }
    }
}

/* A block of the tile whose first row is `row`. In place, its lanes are `run` rows apart. */
INLINE struct tile_block block_at(struct vector_format format, const struct matmul_args *args,
                                  size_t row, size_t run, size_t index)
{
    size_t row_size = args->columns / QUANT_GROUP / format.groups * format.block_size;
    const uint8_t *bytes =
        args->weights + row * row_size + index * format.block_size * (format.in_place ? 1 : LANES);
    return (struct tile_block){bytes, bytes, run * row_size};
}

/* Prefetches as many bytes as a group of the block takes. */
INLINE void prefetch_group(struct vector_format format, struct tile_block block, size_t index,
                           size_t group, struct lookahead ahead)
{
    if (format.in_place) {
        /* A cache line holds two blocks of a row, so each block prefetches half the lanes. */
        const uint8_t *first = block.bytes + index % 2 * (LANES / 2) * block.lane_stride;
        UNROLL
        for (size_t lane = 0; lane < LANES / 2; lane++)
            prefetch(first, lane * block.lane_stride, ahead);
        return;
    }
    size_t size = format.block_size * LANES / format.groups;
    if (ahead.kind == PREFETCH_SPREAD) {
        UNROLL
        for (size_t step = (group * size + SPREAD_STEP - 1) / SPREAD_STEP;
             step * SPREAD_STEP < (group + 1) * size; step++)
            prefetch_spread(block.bytes + step * SPREAD_STEP, ahead.end);
        return;
    }
    UNROLL
    for (size_t line = 0; line < size; line += LINE_SIZE)
        prefetch(block.bytes, group * size + line, ahead);
}
