/* The K formats: blocks of 256 weights, stored in bit planes. Each span of 16 or 32 weights has an
 * integer scale, which multiplies the block's d. Quantizers choose the levels last, against the
 * scales as they are stored, which limits the error from rounding the scales. */
#pragma once

#include <math.h>

#include "kernels/quant/fit.h"
#include "kernels/quant/packing.h"

struct block_q2_k {
    uint8_t scales[16]; /* a scale in the low nibble, an offset in the high one */
    uint8_t low[64];
    stored_half d, dmin;
};

struct block_q3_k {
    uint8_t high[32];
    uint8_t low[64];
    uint8_t scales_low[8], scales_high[4];
    stored_half d;
};

struct block_q4_k {
    stored_half d, dmin;
    uint8_t scales[12]; /* eight scales and eight offsets of six bits */
    uint8_t low[128];
};

struct block_q5_k {
    stored_half d, dmin;
    uint8_t scales[12];
    uint8_t high[32];
    uint8_t low[128];
};

struct block_q6_k {
    uint8_t low[128];
    uint8_t high[64];
    int8_t scales[16];
    stored_half d;
};

static const struct quant_order order_q2_k = {.shorts = 2, {RANGE(80, 4), RANGE(0, 80)}};
static const struct quant_order order_q3_k = {
    .shorts = 1, {RANGE(108, 2), RANGE(96, 12), ZIP(0, 32), RANGE(64, 32)}};
static const struct quant_order order_q4_k = {.shorts = 2, {RANGE(0, 144)}};
static const struct quant_order order_q5_k = {.shorts = 2,
                                              {RANGE(0, 16), ZIP(16, 48), RANGE(80, 96)}};
static const struct quant_order order_q6_k = {
    .shorts = 1,
    {RANGE(208, 2), RANGE(192, 16), ZIP(128, 0), RANGE(32, 32), ZIP(160, 64), RANGE(96, 32)}};

#ifndef LANES

#define PLANE_Q2_K ((struct plane){2, 0, 32})
#define PLANE_Q3_K_HIGH ((struct plane){1, 2, 32})
#define PLANE_Q4_K ((struct plane){4, 0, 32})
#define PLANE_Q5_K_HIGH ((struct plane){1, 4, 32})
#define PLANE_Q6_K_LOW ((struct plane){4, 0, 64})
#define PLANE_Q6_K_HIGH ((struct plane){2, 4, 32})

enum {
    K_GROUPS = QUANT_BLOCK_MAX / QUANT_GROUP,
    SIX_BIT_MAX = 63,
    Q6_K_SPAN = 16,
    Q6_K_SPANS = QUANT_BLOCK_MAX / Q6_K_SPAN,
};

static void start_k_block(struct quant_block *block, const stored_half d, int zero_point)
{
    block->d = load_half(d);
    memset(block->values, -zero_point, QUANT_BLOCK_MAX);
}

static void unpack_six_bit_scales(struct quant_block *block, const uint8_t *bytes)
{
    for (size_t i = 0; i < 4; i++) {
        block->scales[i] = (int8_t)(bytes[i] & 63);
        block->offsets[i] = bytes[i + 4] & 63;
        block->scales[i + 4] = (int8_t)((bytes[i + 8] & 15) | (bytes[i] >> 6) << 4);
        block->offsets[i + 4] = (uint8_t)(bytes[i + 8] >> 4 | (bytes[i + 4] >> 6) << 4);
    }
}

static void unpack_q2_k(const uint8_t *bytes, struct quant_block *block)
{
    const struct block_q2_k *stored = (const void *)bytes;
    start_k_block(block, stored->d, 0);
    block->m = -load_half(stored->dmin);
    for (size_t i = 0; i < 16; i++) {
        block->scales[i] = (int8_t)(stored->scales[i] & 15);
        block->offsets[i] = stored->scales[i] >> 4;
    }
    add_plane(block->values, QUANT_BLOCK_MAX, stored->low, PLANE_Q2_K);
}

static void unpack_q3_k(const uint8_t *bytes, struct quant_block *block)
{
    const struct block_q3_k *stored = (const void *)bytes;
    start_k_block(block, stored->d, 4);
    memset(block->scales, -32, 16);
    add_plane(block->scales, 16, stored->scales_low, (struct plane){4, 0, 8});
    add_plane(block->scales, 16, stored->scales_high, (struct plane){2, 4, 4});
    add_plane(block->values, QUANT_BLOCK_MAX, stored->low, PLANE_Q2_K);
    add_plane(block->values, QUANT_BLOCK_MAX, stored->high, PLANE_Q3_K_HIGH);
}

static void unpack_q4_k(const uint8_t *bytes, struct quant_block *block)
{
    const struct block_q4_k *stored = (const void *)bytes;
    start_k_block(block, stored->d, 0);
    block->m = -load_half(stored->dmin);
    unpack_six_bit_scales(block, stored->scales);
    add_plane(block->values, QUANT_BLOCK_MAX, stored->low, PLANE_Q4_K);
}

static void unpack_q5_k(const uint8_t *bytes, struct quant_block *block)
{
    const struct block_q5_k *stored = (const void *)bytes;
    start_k_block(block, stored->d, 0);
    block->m = -load_half(stored->dmin);
    unpack_six_bit_scales(block, stored->scales);
    add_plane(block->values, QUANT_BLOCK_MAX, stored->low, PLANE_Q4_K);
    add_plane(block->values, QUANT_BLOCK_MAX, stored->high, PLANE_Q5_K_HIGH);
}

static void unpack_q6_k(const uint8_t *bytes, struct quant_block *block)
{
    const struct block_q6_k *stored = (const void *)bytes;
    start_k_block(block, stored->d, 32);
    memcpy(block->scales, stored->scales, sizeof stored->scales);
    add_plane(block->values, QUANT_BLOCK_MAX, stored->low, PLANE_Q6_K_LOW);
    add_plane(block->values, QUANT_BLOCK_MAX, stored->high, PLANE_Q6_K_HIGH);
}

/* Stores a block's d or dmin, rounded away from zero. For small weights it is a coarse subnormal,
 * and rounding it down would put the largest scale out of range. */
static float store_unit(stored_half bytes, float value)
{
    float stored = store_half(bytes, value);
    if (fabsf(stored) >= fabsf(value))
        return stored;
    return store_half(bytes, half_to_float((uint16_t)(load_u16(bytes) + 1)));
}

/* The `index`th of `count` whole numbers around `value`, kept within a range. */
static float neighbour(float value, size_t index, size_t count, float lowest, float highest)
{
    return nearest_level(value + (float)index - (float)(count - 1) / 2, lowest, highest);
}

/* Picks a group's six-bit multiples of `unit` from those around its ideal grid. */
static void choose_group_scales(const struct fit_run *run, struct grid ideal, struct grid unit,
                                uint8_t *scale, uint8_t *offset, uint8_t *levels)
{
    float ideal_scale = ideal.step * inverse_or_zero(unit.step);
    float ideal_offset = ideal.base * inverse_or_zero(unit.base);
    float scales[4], offsets[4];
    for (size_t i = 0; i < 4; i++) {
        scales[i] = neighbour(ideal_scale, i, 4, 0, SIX_BIT_MAX);
        offsets[i] = neighbour(ideal_offset, i, 4, 0, SIX_BIT_MAX);
    }
    struct grid grids[FIT_CANDIDATES];
    for (size_t c = 0; c < FIT_CANDIDATES; c++)
        grids[c] = (struct grid){unit.step * scales[c % 4], unit.base * offsets[c / 4]};
    size_t best = fit_choose(run, grids);
    *scale = (uint8_t)scales[best % 4];
    *offset = (uint8_t)offsets[best / 4];
    fit_levels(run, grids[best], levels);
}

static void store_six_bit_scales(uint8_t *bytes, const uint8_t *scales, const uint8_t *offsets)
{
    for (size_t i = 0; i < 4; i++) {
        bytes[i] = (uint8_t)(scales[i] | (scales[i + 4] >> 4) << 6);
        bytes[i + 4] = (uint8_t)(offsets[i] | (offsets[i + 4] >> 4) << 6);
        bytes[i + 8] = (uint8_t)((scales[i + 4] & 15) | offsets[i + 4] << 4);
    }
}

/* Sets the scales of a Q4_K or Q5_K block and computes its levels, unpacked. */
static void fit_k_block(const float *values, int highest, stored_half d, stored_half dmin,
                        uint8_t *stored_scales, uint8_t *levels)
{
    struct fit_run runs[K_GROUPS];
    struct grid ideals[K_GROUPS], widest = {0, 0};
    for (size_t g = 0; g < K_GROUPS; g++) {
        fit_run_prepare(&runs[g], values + g * QUANT_GROUP, QUANT_GROUP, 0, highest);
        ideals[g] = fit_affine(&runs[g], 0);
        widest.step = ideals[g].step > widest.step ? ideals[g].step : widest.step;
        widest.base = ideals[g].base < widest.base ? ideals[g].base : widest.base;
    }
    struct grid unit = {store_unit(d, widest.step / SIX_BIT_MAX),
                        -store_unit(dmin, fabsf(widest.base) / SIX_BIT_MAX)};
    uint8_t scales[K_GROUPS], offsets[K_GROUPS];
    for (size_t g = 0; g < K_GROUPS; g++)
        choose_group_scales(&runs[g], ideals[g], unit, &scales[g], &offsets[g],
                            levels + g * QUANT_GROUP);
    store_six_bit_scales(stored_scales, scales, offsets);
}

static void quantize_q4_k(const float *values, uint8_t *bytes, size_t count)
{
    struct block_q4_k *block = (void *)bytes;
    for (size_t start = 0; start < count; start += QUANT_BLOCK_MAX, block++) {
        uint8_t levels[QUANT_BLOCK_MAX];
        fit_k_block(values + start, 15, block->d, block->dmin, block->scales, levels);
        store_plane(block->low, levels, QUANT_BLOCK_MAX, PLANE_Q4_K);
    }
}

static void quantize_q5_k(const float *values, uint8_t *bytes, size_t count)
{
    struct block_q5_k *block = (void *)bytes;
    for (size_t start = 0; start < count; start += QUANT_BLOCK_MAX, block++) {
        uint8_t levels[QUANT_BLOCK_MAX];
        fit_k_block(values + start, 31, block->d, block->dmin, block->scales, levels);
        store_plane(block->low, levels, QUANT_BLOCK_MAX, PLANE_Q4_K);
        store_plane(block->high, levels, QUANT_BLOCK_MAX, PLANE_Q5_K_HIGH);
    }
}

/* Chooses a Q6_K span's multiple of `unit`. With levels this fine, rounding error matters more than
 * the exact step, so every scale near the smallest that covers the largest value is tried. */
static int8_t choose_span_scale(const struct fit_run *run, float unit, uint8_t *levels)
{
    float tightest = fit_run_extreme(run) / run->lowest * inverse_or_zero(unit);
    float middle = tightest + copysignf(FIT_CANDIDATES / 4.0F, tightest);
    float scales[FIT_CANDIDATES];
    struct grid grids[FIT_CANDIDATES];
    for (size_t c = 0; c < FIT_CANDIDATES; c++) {
        scales[c] = neighbour(middle, c, FIT_CANDIDATES, INT8_MIN, INT8_MAX);
        grids[c] = (struct grid){unit * scales[c], 0};
    }
    size_t best = fit_choose(run, grids);
    fit_levels(run, grids[best], levels);
    return (int8_t)scales[best];
}

static void quantize_q6_k(const float *values, uint8_t *bytes, size_t count)
{
    struct block_q6_k *block = (void *)bytes;
    for (size_t start = 0; start < count; start += QUANT_BLOCK_MAX, block++) {
        struct fit_run runs[Q6_K_SPANS];
        const struct fit_run *widest = runs;
        for (size_t s = 0; s < Q6_K_SPANS; s++) {
            fit_run_prepare(&runs[s], values + start + s * Q6_K_SPAN, Q6_K_SPAN, -32, 31);
            if (fabsf(fit_run_extreme(&runs[s])) > fabsf(fit_run_extreme(widest)))
                widest = &runs[s];
        }
        float unit = store_unit(block->d, fit_symmetric(widest).step / INT8_MIN);
        uint8_t levels[QUANT_BLOCK_MAX];
        for (size_t s = 0; s < Q6_K_SPANS; s++)
            block->scales[s] = choose_span_scale(&runs[s], unit, levels + s * Q6_K_SPAN);
        store_plane(block->low, levels, QUANT_BLOCK_MAX, PLANE_Q6_K_LOW);
        store_plane(block->high, levels, QUANT_BLOCK_MAX, PLANE_Q6_K_HIGH);
    }
}

#else

/* A word of one of the 32-byte runs at `offset`. The first two runs are zipped. */
INLINE uvec zipped_word(struct tile_block block, size_t offset, size_t run, size_t word)
{
    return word_at(block, offset + (run < 2 ? 8 * word + 4 * run : 32 * run + 4 * word));
}

INLINE void unpack_q2_k(struct tile_block block, size_t group, struct weight_group *out)
{
    UNROLL
    for (size_t i = 0; i < GROUP_WORDS; i++)
        out->words[i] = fields(word_at(block, 20 + group / 4 * 32 + 4 * i), group % 4 * 2, 2, 0) |
                        EACH_BYTE(32U);
    UNROLL
    for (size_t half = 0; half < 2; half++) {
        size_t span = 2 * group + half;
        out->scales[half] = half_at(block, 0) * to_floats(bits_at(block, 4, span, 0, 4));
        out->offsets[half] = -half_at(block, 2) * to_floats(bits_at(block, 4, span, 4, 4));
    }
}

INLINE void unpack_q3_k(struct tile_block block, size_t group, struct weight_group *out)
{
    UNROLL
    for (size_t i = 0; i < GROUP_WORDS; i++) {
        uvec low = fields(zipped_word(block, 14, 1 + group / 4, i), group % 4 * 2, 2, 0);
        uvec high = fields(zipped_word(block, 14, 0, i), group, 1, 2);
        out->words[i] = (low | high) + EACH_BYTE(32U - 4U);
    }
    UNROLL
    for (size_t half = 0; half < 2; half++) {
        size_t span = 2 * group + half;
        ivec low = bits_at(block, 2, span % 8, span / 8 * 4, 4);
        ivec high = bits_at(block, 10, span % 4, span / 4 * 2, 2);
        out->scales[half] = half_at(block, 0) * to_floats((low | high << 4) - 32);
    }
}

/* Q4_K and Q5_K pack eight 6-bit scales (which = 0) and eight minima (which = 1) in 12 bytes. */
INLINE fvec six_bits(struct tile_block block, size_t group, size_t which)
{
    uvec first = header_word_at(block, 4 + 4 * which);
    uvec four = group < 4
                    ? fields(first, 0, 6, 0)
                    : fields(header_word_at(block, 12), 4 * which, 4, 0) | fields(first, 6, 2, 4);
    return to_floats((ivec)(four >> (uint32_t)(group % 4 * 8) & 0xFF));
}

/* `unit` is what a value of one stands for. It is a power of two, so it changes no bit. */
INLINE void unpack_six_bit_scales(struct tile_block block, size_t group, float unit,
                                  struct weight_group *out)
{
    out->scales[0] = half_at(block, 0) * unit * six_bits(block, group, 0);
    out->offsets[0] = -half_at(block, 2) * six_bits(block, group, 1);
}

INLINE void unpack_q4_k(struct tile_block block, size_t group, struct weight_group *out)
{
    /* Where any unsigned byte can be multiplied, high nibbles need no shift. */
    size_t from = group % 2 * 4, to = DOT_NEEDS_UNSIGNED ? from : 0;
    UNROLL
    for (size_t i = 0; i < GROUP_WORDS; i++)
        out->words[i] = fields(word_at(block, 16 + group / 2 * 32 + 4 * i), from, 4, to);
    unpack_six_bit_scales(block, group, to ? 1.0F / 16 : 1, out);
}

INLINE void unpack_q5_k(struct tile_block block, size_t group, struct weight_group *out)
{
    UNROLL
    for (size_t i = 0; i < GROUP_WORDS; i++)
        out->words[i] = JOIN_FIELDS(zipped_word(block, 16, 1 + group / 2, i), group % 2 * 4,
                                    zipped_word(block, 16, 0, i), group, 1);
    unpack_six_bit_scales(block, group, 1, out);
}

INLINE void unpack_q6_k(struct tile_block block, size_t group, struct weight_group *out)
{
    size_t offset = 18 + group / 4 * 96;
    UNROLL
    for (size_t i = 0; i < GROUP_WORDS; i++)
        out->words[i] = JOIN_FIELDS(zipped_word(block, offset, 1 + group % 2, i), group / 2 % 2 * 4,
                                    zipped_word(block, offset, 0, i), group % 4 * 2, 2);
    UNROLL
    for (size_t half = 0; half < 2; half++) {
        size_t span = 2 * group + half;
        uvec topmost = header_word_at(block, 2 + span / 4 * 4) << (uint32_t)(24 - span % 4 * 8);
        out->scales[half] = half_at(block, 0) * to_floats((ivec)topmost >> 24);
    }
}

#endif
