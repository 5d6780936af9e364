/* Q8_0, Q4_0, Q4_1, Q5_0 and Q5_1: blocks of 32 weights with one scale d. The _1 formats add a
 * minimum m. Quantizers choose the levels against the scale as it is stored. */
#pragma once

#include <math.h>

#include "kernels/quant/fit.h"
#include "kernels/quant/packing.h"

struct block_q8_0 {
    stored_half d;
    int8_t values[32];
};

struct block_q4_0 {
    stored_half d;
    stored_nibbles low;
};

struct block_q4_1 {
    stored_half d, m;
    stored_nibbles low;
};

struct block_q5_0 {
    stored_half d;
    uint8_t high[4]; /* bit e is the fifth bit of level e */
    stored_nibbles low;
};

struct block_q5_1 {
    stored_half d, m;
    uint8_t high[4];
    stored_nibbles low;
};

static const struct quant_order order_q8_0 = {.shorts = 1, {RANGE(0, 34)}};
static const struct quant_order order_q4_0 = {.shorts = 1, {RANGE(0, 18)}};
static const struct quant_order order_q4_1 = {.shorts = 2, {RANGE(0, 20)}};
static const struct quant_order order_q5_0 = {.shorts = 1, {RANGE(0, 22)}};
static const struct quant_order order_q5_1 = {.shorts = 2, {RANGE(0, 24)}};

#ifndef LANES

#define PLANE_Q5_HIGH ((struct plane){1, 4, 1})

static void start_q_block(struct quant_block *block, const stored_half d, int zero_point)
{
    block->d = load_half(d);
    block->scales[0] = 1;
    memset(block->values, -zero_point, QUANT_GROUP);
}

static void start_q_block_with_minimum(struct quant_block *block, const stored_half d,
                                       const stored_half m)
{
    start_q_block(block, d, 0);
    block->m = load_half(m);
    block->offsets[0] = 1;
}

static void unpack_q8_0(const uint8_t *bytes, struct quant_block *block)
{
    const struct block_q8_0 *stored = (const void *)bytes;
    start_q_block(block, stored->d, 0);
    memcpy(block->values, stored->values, sizeof stored->values);
}

static void unpack_q4_0(const uint8_t *bytes, struct quant_block *block)
{
    const struct block_q4_0 *stored = (const void *)bytes;
    start_q_block(block, stored->d, 8);
    add_plane(block->values, QUANT_GROUP, stored->low, PLANE_NIBBLES);
}

static void unpack_q4_1(const uint8_t *bytes, struct quant_block *block)
{
    const struct block_q4_1 *stored = (const void *)bytes;
    start_q_block_with_minimum(block, stored->d, stored->m);
    add_plane(block->values, QUANT_GROUP, stored->low, PLANE_NIBBLES);
}

static void unpack_q5_0(const uint8_t *bytes, struct quant_block *block)
{
    const struct block_q5_0 *stored = (const void *)bytes;
    start_q_block(block, stored->d, 16);
    add_plane(block->values, QUANT_GROUP, stored->low, PLANE_NIBBLES);
    add_plane(block->values, QUANT_GROUP, stored->high, PLANE_Q5_HIGH);
}

static void unpack_q5_1(const uint8_t *bytes, struct quant_block *block)
{
    const struct block_q5_1 *stored = (const void *)bytes;
    start_q_block_with_minimum(block, stored->d, stored->m);
    add_plane(block->values, QUANT_GROUP, stored->low, PLANE_NIBBLES);
    add_plane(block->values, QUANT_GROUP, stored->high, PLANE_Q5_HIGH);
}

/* Eight bits are fine enough to need no search. The level -128 is never used. */
static void quantize_q8_0(const float *restrict values, uint8_t *restrict bytes, size_t count)
{
    struct block_q8_0 *block = (void *)bytes;
    for (const float *end = values + count; values < end; values += QUANT_GROUP, block++) {
        int32_t largest = 0; /* magnitudes are ordered as their bits are, and integers vectorize */
        for (size_t i = 0; i < QUANT_GROUP; i++) {
            int32_t magnitude = (int32_t)float_to_bits(fabsf(values[i]));
            largest = magnitude > largest ? magnitude : largest;
        }
        float step = store_half(block->d, float_from_bits((uint32_t)largest) / INT8_MAX);
        float inverse = inverse_or_zero(step), levels[QUANT_GROUP];
        for (size_t i = 0; i < QUANT_GROUP; i++)
            levels[i] = nearest_level(values[i] * inverse, -INT8_MAX, INT8_MAX);
        for (size_t i = 0; i < QUANT_GROUP; i++)
            block->values[i] = (int8_t)levels[i];
    }
}

static void fit_q_block(const float *values, int zero_point, stored_half d, uint8_t *levels)
{
    struct fit_run run;
    fit_run_prepare(&run, values, QUANT_GROUP, -zero_point, zero_point - 1);
    fit_levels(&run, (struct grid){store_half(d, fit_symmetric(&run).step), 0}, levels);
}

static void quantize_q4_0(const float *values, uint8_t *bytes, size_t count)
{
    struct block_q4_0 *block = (void *)bytes;
    for (size_t start = 0; start < count; start += QUANT_GROUP, block++) {
        uint8_t levels[QUANT_GROUP];
        fit_q_block(values + start, 8, block->d, levels);
        store_plane(block->low, levels, QUANT_GROUP, PLANE_NIBBLES);
    }
}

static void quantize_q5_0(const float *values, uint8_t *bytes, size_t count)
{
    struct block_q5_0 *block = (void *)bytes;
    for (size_t start = 0; start < count; start += QUANT_GROUP, block++) {
        uint8_t levels[QUANT_GROUP];
        fit_q_block(values + start, 16, block->d, levels);
        store_plane(block->low, levels, QUANT_GROUP, PLANE_NIBBLES);
        store_plane(block->high, levels, QUANT_GROUP, PLANE_Q5_HIGH);
    }
}

static void quantize_q5_1(const float *values, uint8_t *bytes, size_t count)
{
    struct block_q5_1 *block = (void *)bytes;
    for (size_t start = 0; start < count; start += QUANT_GROUP, block++) {
        struct fit_run run;
        fit_run_prepare(&run, values + start, QUANT_GROUP, 0, 31);
        struct grid grid = fit_affine(&run, INFINITY);
        grid = (struct grid){store_half(block->d, grid.step), store_half(block->m, grid.base)};
        uint8_t levels[QUANT_GROUP];
        fit_levels(&run, grid, levels);
        store_plane(block->low, levels, QUANT_GROUP, PLANE_NIBBLES);
        store_plane(block->high, levels, QUANT_GROUP, PLANE_Q5_HIGH);
    }
}

#else

/* Bit e of `high` is the fifth bit of value e. The multiply spreads four bits over four bytes. */
INLINE void add_fifth_bits(uvec high, struct weight_group *out)
{
    UNROLL
    for (uint32_t i = 0; i < GROUP_WORDS; i++)
        out->words[i] |= (high >> 4 * i & 15) * 0x02040810U & EACH_BYTE(0x10U);
}

INLINE void unpack_q8_0(struct tile_block block, size_t group, struct weight_group *out)
{
    (void)group;
    UNROLL
    for (size_t i = 0; i < GROUP_WORDS; i++)
        out->words[i] = signed_bytes(word_at(block, 2 + 4 * i));
    out->scales[0] = half_at(block, 0);
}

INLINE void unpack_stored_q8_0(struct tile_block block, size_t group, struct weight_group *out)
{
    (void)group;
    load_transposed(block.bytes + 2, block.lane_stride, out->words);
    UNROLL
    for (size_t i = 0; i < GROUP_WORDS; i++)
        out->words[i] = signed_bytes(out->words[i]);
    out->scales[0] = gather_halves(block.bytes, block.lane_stride);
}

INLINE void unpack_q4_0(struct tile_block block, size_t group, struct weight_group *out)
{
    (void)group;
    unpack_nibbles(block, 2, out);
    out->scales[0] = half_at(block, 0);
}

INLINE void unpack_q4_1(struct tile_block block, size_t group, struct weight_group *out)
{
    (void)group;
    unpack_nibbles(block, 4, out);
    out->scales[0] = half_at(block, 0);
    out->offsets[0] = half_at(block, 2);
}

INLINE void unpack_q5_0(struct tile_block block, size_t group, struct weight_group *out)
{
    (void)group;
    unpack_nibbles(block, 6, out);
    add_fifth_bits(word_at(block, 2), out);
    out->scales[0] = half_at(block, 0);
}

INLINE void unpack_q5_1(struct tile_block block, size_t group, struct weight_group *out)
{
    (void)group;
    unpack_nibbles(block, 8, out);
    add_fifth_bits(word_at(block, 4), out);
    out->scales[0] = half_at(block, 0);
    out->offsets[0] = half_at(block, 2);
}

#endif
