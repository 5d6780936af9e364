/* Reads a Q8_0 KV cache. Many queries share a copy of the chunk expanded to F16; a few convert the
 * bytes in registers. Both give the same numbers. */
#pragma once

#include "kernels/vector/rows.h"

static void expand_keys(const int8_t *bytes, const uint16_t *scales, size_t count, uint16_t *out)
{
    const size_t shared = (size_t)KEY_BLOCK * QUANT_GROUP;
    for (size_t first = 0; first < count; first += shared) {
        for (size_t lane = 0; lane < KEY_BLOCK; lane += LANES) {
            fvec scale = load_halves(scales + first / QUANT_GROUP + lane);
            for (size_t i = first + lane; i < first + shared; i += KEY_BLOCK)
                store_finite_halves(out + i, to_floats(load_bytes(bytes + i)) * scale);
        }
    }
}

static void expand_values(const int8_t *bytes, const uint16_t *scales, size_t count, uint16_t *out)
{
    for (size_t first = 0; first < count; first += QUANT_GROUP) {
        float scale = half_to_float(scales[first / QUANT_GROUP]);
        UNROLL
        for (size_t i = 0; i < QUANT_GROUP; i += LANES)
            store_finite_halves(out + first + i, to_floats(load_bytes(bytes + first + i)) * scale);
    }
}

/* Veltkamp splitting. A float has 13 more mantissa bits than a half, so byte * scale * (2^13 + 1)
 * is rounded where a half would be. Subtracting the exact byte * scale * 2^13 leaves that half. */
#define SPLIT 0x1p13F
#define SAFE_SCALE_BITS 0x43FFC000U /* 511.5, the largest half with which no byte saturates */

/* The two multiples of each scale. Both are exact. */
struct split_scales {
    const float *rounding, *excess;
};

/* Puts the multiples of the first `count` scales in the chunk's scratch. False if an element might
 * saturate, which load_scaled_bytes() does not do. */
static bool split_scales(const struct cached_chunk *cached, size_t count,
                         struct split_scales *split)
{
    float *rounding = (void *)cached->scratch, *excess = rounding + count;
    uvec largest = {0};
    for (size_t i = 0; i < count; i += LANES) {
        fvec scales = load_halves(cached->scales + i);
        largest = max_unsigned(largest, (uvec)scales & MAGNITUDE_BITS);
        store_floats(rounding + i, scales * (SPLIT + 1));
        store_floats(excess + i, scales * -SPLIT);
    }
    *split = (struct split_scales){rounding, excess};
    return largest_unsigned(largest) <= SAFE_SCALE_BITS;
}

INLINE fvec load_scaled_bytes(const int8_t *bytes, fvec rounding, fvec excess)
{
    fvec values = to_floats(load_bytes(bytes));
    return fmadd(values, excess, values * rounding);
}
