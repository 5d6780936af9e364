/* From floats to each format that vitro writes. Levels are always chosen last, against the scales
 * as they are stored, so that rounding a scale costs as little as it can. */
#include <math.h>

#include "kernels/quant/blocks.h"
#include "kernels/quant/fit.h"
#include "kernels/quant/half.h"

enum {
    WIDE_GROUPS = QUANT_BLOCK_MAX / QUANT_GROUP,
    SIX_BIT_MAX = 63,
    Q6_K_SPAN = 16,
    Q6_K_SPANS = QUANT_BLOCK_MAX / Q6_K_SPAN,
};

/* Returns the value as it was stored. */
static float store_half(stored_half bytes, float value)
{
    uint16_t half = half_from_float(value);
    memcpy(bytes, &half, sizeof half);
    return half_to_float(half);
}

/* A wide block's unit. Small weights make it a coarse subnormal, which must not round down: the
 * largest scale would then be out of reach. */
static float store_unit(stored_half bytes, float value)
{
    float stored = store_half(bytes, value);
    if (fabsf(stored) >= fabsf(value))
        return stored;
    return store_half(bytes, half_to_float((uint16_t)(load_u16(bytes) + 1)));
}

static inline __attribute__((always_inline)) void store_plane(uint8_t *restrict bytes,
                                                              const uint8_t *restrict levels,
                                                              size_t count, struct plane plane)
{
    unsigned mask = (1U << plane.bits) - 1;
    for (const uint8_t *end = levels + count; levels < end; bytes += plane.stride) {
        memset(bytes, 0, plane.stride);
        for (unsigned shift = 0; shift < 8; shift += plane.bits, levels += plane.stride)
            for (size_t i = 0; i < plane.stride; i++)
                bytes[i] |= (uint8_t)((levels[i] >> plane.position & mask) << shift);
    }
}

void quantize_f32(const float *values, uint8_t *bytes, size_t count)
{
    memcpy(bytes, values, count * sizeof *values);
}

void quantize_f16(const float *values, uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        store_half(bytes + 2 * i, values[i]);
}

/* Eight bits are fine enough to need no search. The level -128 is never used. */
void quantize_q8_0(const float *restrict values, uint8_t *restrict bytes, size_t count)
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

static void fit_narrow(const float *values, int zero_point, stored_half d, uint8_t *levels)
{
    struct fit_run run;
    fit_run_prepare(&run, values, QUANT_GROUP, -zero_point, zero_point - 1);
    fit_levels(&run, (struct grid){store_half(d, fit_symmetric(&run).step), 0}, levels);
}

void quantize_q4_0(const float *values, uint8_t *bytes, size_t count)
{
    struct block_q4_0 *block = (void *)bytes;
    for (size_t start = 0; start < count; start += QUANT_GROUP, block++) {
        uint8_t levels[QUANT_GROUP];
        fit_narrow(values + start, 8, block->d, levels);
        store_plane(block->low, levels, QUANT_GROUP, PLANE_NIBBLES);
    }
}

void quantize_q5_0(const float *values, uint8_t *bytes, size_t count)
{
    struct block_q5_0 *block = (void *)bytes;
    for (size_t start = 0; start < count; start += QUANT_GROUP, block++) {
        uint8_t levels[QUANT_GROUP];
        fit_narrow(values + start, 16, block->d, levels);
        store_plane(block->low, levels, QUANT_GROUP, PLANE_NIBBLES);
        store_plane(block->high, levels, QUANT_GROUP, PLANE_Q5_HIGH);
    }
}

void quantize_q5_1(const float *values, uint8_t *bytes, size_t count)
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

/* Everything of a Q4_K or Q5_K block but the packing of its levels. */
static void fit_wide(const float *values, int highest, stored_half d, stored_half dmin,
                     uint8_t *stored_scales, uint8_t *levels)
{
    struct fit_run runs[WIDE_GROUPS];
    struct grid ideals[WIDE_GROUPS], widest = {0, 0};
    for (size_t g = 0; g < WIDE_GROUPS; g++) {
        fit_run_prepare(&runs[g], values + g * QUANT_GROUP, QUANT_GROUP, 0, highest);
        ideals[g] = fit_affine(&runs[g], 0);
        widest.step = ideals[g].step > widest.step ? ideals[g].step : widest.step;
        widest.base = ideals[g].base < widest.base ? ideals[g].base : widest.base;
    }
    struct grid unit = {store_unit(d, widest.step / SIX_BIT_MAX),
                        -store_unit(dmin, fabsf(widest.base) / SIX_BIT_MAX)};
    uint8_t scales[WIDE_GROUPS], offsets[WIDE_GROUPS];
    for (size_t g = 0; g < WIDE_GROUPS; g++)
        choose_group_scales(&runs[g], ideals[g], unit, &scales[g], &offsets[g],
                            levels + g * QUANT_GROUP);
    store_six_bit_scales(stored_scales, scales, offsets);
}

void quantize_q4_k(const float *values, uint8_t *bytes, size_t count)
{
    struct block_q4_k *block = (void *)bytes;
    for (size_t start = 0; start < count; start += QUANT_BLOCK_MAX, block++) {
        uint8_t levels[QUANT_BLOCK_MAX];
        fit_wide(values + start, 15, block->d, block->dmin, block->scales, levels);
        store_plane(block->low, levels, QUANT_BLOCK_MAX, PLANE_Q4_K);
    }
}

void quantize_q5_k(const float *values, uint8_t *bytes, size_t count)
{
    struct block_q5_k *block = (void *)bytes;
    for (size_t start = 0; start < count; start += QUANT_BLOCK_MAX, block++) {
        uint8_t levels[QUANT_BLOCK_MAX];
        fit_wide(values + start, 31, block->d, block->dmin, block->scales, levels);
        store_plane(block->low, levels, QUANT_BLOCK_MAX, PLANE_Q4_K);
        store_plane(block->high, levels, QUANT_BLOCK_MAX, PLANE_Q5_K_HIGH);
    }
}

/* Picks a Q6_K span's multiple of `unit`. Its levels are so fine that luck in rounding outweighs
 * the exact step, so every scale near the one that just holds the largest value is tried. */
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

void quantize_q6_k(const float *values, uint8_t *bytes, size_t count)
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
