/* The operands of smmla, which multiplies 2 x 8 bytes by 8 x 2 and adds the 2 x 2 result to a
 * register. Weights and activations arrive in the layouts that NEON uses, and are copied by pairs
 * into buffers that fit in the L1 cache. A result's lanes are
 *     (token 0, row 0), (token 0, row 1), (token 1, row 0), (token 1, row 1)
 * and each scale is repeated to match. */
#pragma once

#include <assert.h>

#include "kernels/neon/dot.h"

#include "kernels/vector/accumulate.h"

enum {
    PAIR_VECTORS = 2 * QUANT_GROUP / 16,
    PANEL_PAIRS = ROW_UNIT / 2,
    PANEL_GROUPS = 16, /* a whole number of blocks of any format */
    STRIP_PAIRS = 2,
};

/* One group of two rows or of two tokens. */
struct group_pair {
    int8x16_t values[PAIR_VECTORS]; /* eight of the first, then the same eight of the second */
    struct {
        fvec scale;
        fvec offset; /* for tokens, the total */
    } spans[2];
};

/* Some columns of a unit of rows. The values have no zero point. */
struct weight_panel {
    struct group_pair pairs[PANEL_GROUPS][PANEL_PAIRS];
};

/* The same columns of a few tokens. */
struct token_strip {
    struct group_pair pairs[PANEL_GROUPS][STRIP_PAIRS];
};

INLINE fvec low_halves(fvec a, fvec b)
{
    return (fvec)vzip1q_u64((uint64x2_t)a, (uint64x2_t)b);
}

INLINE fvec high_halves(fvec a, fvec b)
{
    return (fvec)vzip2q_u64((uint64x2_t)a, (uint64x2_t)b);
}

/* Splits a tile's four rows into two pairs. */
INLINE void pair_rows(struct vector_format format, const struct weight_group *weights,
                      struct group_pair out[2])
{
    UNROLL
    for (size_t i = 0; i < PAIR_VECTORS; i++) {
        uint32x4_t even = (uint32x4_t)weights->words[2 * i];
        uint32x4_t odd = (uint32x4_t)weights->words[2 * i + 1];
        out[0].values[i] = (int8x16_t)vzip1q_u32(even, odd) - (int8_t)format.zero;
        out[1].values[i] = (int8x16_t)vzip2q_u32(even, odd) - (int8_t)format.zero;
    }
    UNROLL
    for (size_t span = 0; span < format.spans; span++) {
        out[0].spans[span].scale = low_halves(weights->scales[span], weights->scales[span]);
        out[1].spans[span].scale = high_halves(weights->scales[span], weights->scales[span]);
        if (format.has_offsets) {
            out[0].spans[span].offset = low_halves(weights->offsets[span], weights->offsets[span]);
            out[1].spans[span].offset = high_halves(weights->offsets[span], weights->offsets[span]);
        }
    }
}

/* Unpacks groups [begin, end) of the unit that starts at `row`, and prefetches the next unit's. */
INLINE void pack_panel(struct vector_format format, const struct matmul_args *args, size_t row,
                       size_t begin, size_t end, struct weight_panel *restrict panel)
{
    const struct lookahead next_unit = {
        PREFETCH_L2, .bytes = quant_size(args->format, args->columns) * ROW_UNIT};
    for (size_t first = 0; first < ROW_UNIT; first += LANES) {
        for (size_t index = begin / format.groups; index < end / format.groups; index++) {
            struct tile_block block = block_at(format, args, row + first, 1, index);
            UNROLL
            for (size_t group = 0; group < format.groups; group++) {
                struct weight_group weights;
                prefetch_group(format, block, index, group, next_unit);
                format.unpack(block, group, &weights);
                pair_rows(format, &weights,
                          &panel->pairs[index * format.groups + group - begin][first / 2]);
            }
        }
    }
}

INLINE fvec each_twice(float a, float b)
{
    return (fvec)vcombine_f32(vdup_n_f32(a), vdup_n_f32(b));
}

INLINE void pair_tokens(size_t spans, bool has_offsets, const struct activation_group *a,
                        const struct activation_group *b, struct group_pair *restrict out)
{
    UNROLL
    for (size_t half = 0; half < 2; half++) {
        fvec from_a = load_floats(a->values + 16 * half);
        fvec from_b = load_floats(b->values + 16 * half);
        out->values[2 * half] = (int8x16_t)low_halves(from_a, from_b);
        out->values[2 * half + 1] = (int8x16_t)high_halves(from_a, from_b);
    }
    /* Each load takes a scale and the total that follows it. */
    static_assert(offsetof(struct activation_group, total) ==
                      offsetof(struct activation_group, scale) + sizeof(float),
                  "the total follows the scale");
    float32x4_t both = vzip1q_f32(load_floats(&a->scale), load_floats(&b->scale));
    out->spans[0].scale = vzip1q_f32(both, both);
    if (has_offsets && spans == 1) {
        out->spans[0].offset = vzip2q_f32(both, both);
    } else if (has_offsets) {
        for (size_t half = 0; half < 2; half++)
            out->spans[half].offset =
                each_twice(activation_half_total(a, half), activation_half_total(b, half));
    }
}
