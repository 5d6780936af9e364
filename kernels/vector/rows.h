/* Elementwise kernels and reductions over one row: quantization, norms, activations and softmax. */
#pragma once

#include "kernels/vector/types.h"

INLINE fvec exp2_negatives(fvec x)
{
    fvec rounded = x + ROUNDER;
    fvec fraction = x - (rounded - ROUNDER);
    fvec power = splat(EXP2_POLYNOMIAL[0]);
    UNROLL
    for (size_t i = 1; i < EXP2_TERMS; i++)
        power = fmadd(power, fraction, splat(EXP2_POLYNOMIAL[i]));
    return (fvec)(((uvec)power + ((uvec)rounded << 23)) & (uvec)(x >= EXP2_FLOOR));
}

INLINE float largest_of(const float *x, size_t count)
{
    fvec largest = splat(-INFINITY);
    for (size_t i = 0; i < count; i += LANES)
        largest = max_floats(load_floats(x + i), largest);
    return largest_float(largest);
}

INLINE void quantize_group(const float *x, struct activation_group *group)
{
    uvec largest = {0};
    UNROLL
    for (size_t i = 0; i < QUANT_GROUP; i += LANES)
        largest = max_unsigned(largest, (uvec)load_floats(x + i) & MAGNITUDE_BITS);
    fvec factor = splat(activation_set_scale(group, float_from_bits(largest_unsigned(largest))));
    ivec sums = {0}; /* of the low half, plus 2^16 times that of the high */
    UNROLL
    for (size_t i = 0; i < QUANT_GROUP; i += LANES) {
        uvec rounded = (uvec)fmadd(load_floats(x + i), factor, splat(ROUNDER));
        ivec values = (ivec)(rounded << 24) >> 24;
        store_bytes(group->values + i, values);
        sums += i < 16 ? values : values * 0x10000;
    }
    int32_t both = sum_of_integers(sums);
    int32_t low = (int16_t)both;
    activation_set_sums(group, low, (both - low) / 0x10000);
}

static void quantize(const float *x, size_t count, struct activation_group *groups, size_t stride)
{
    for (size_t g = 0; g < count / QUANT_GROUP; g++)
        quantize_group(x + g * QUANT_GROUP, &groups[g * stride]);
}

static float dot_floats(const float *x, const float *y, size_t count)
{
    fvec sums[SUM_VECTORS] = {0};
    for (size_t i = 0; i < count; i += SUM_LANES) {
        UNROLL
        for (size_t v = 0; v < SUM_VECTORS; v++)
            sums[v] =
                fmadd(load_floats(x + i + v * LANES), load_floats(y + i + v * LANES), sums[v]);
    }
    return sum_of_vectors(sums);
}

static void rms_norm(const float *x, const float *weights, size_t count, float epsilon, float *out)
{
    float factor = rms_factor(dot_floats(x, x, count), count, epsilon);
    for (size_t i = 0; i < count; i += LANES)
        store_floats(out + i, load_floats(x + i) * factor * load_floats(weights + i));
}

INLINE fvec sigmoids(fvec x)
{
    fvec decay = exp2_negatives((fvec)((uvec)x & MAGNITUDE_BITS) * -LOG2_E);
    return select_floats(x < 0, decay, splat(1)) / (1.0F + decay);
}

static void swiglu(float *gate, const float *up, size_t count)
{
    for (size_t i = 0; i < count; i += LANES) {
        fvec x = load_floats(gate + i);
        store_floats(gate + i, x * sigmoids(x) * load_floats(up + i));
    }
}

static void geglu(float *gate, const float *up, size_t count)
{
    for (size_t i = 0; i < count; i += LANES) {
        fvec x = load_floats(gate + i);
        fvec inner = x * fmadd(x * x, splat(GELU_CUBIC), splat(GELU_LINEAR));
        store_floats(gate + i, x * sigmoids(inner) * load_floats(up + i));
    }
}

static void clamped_swiglu(float *gate, const float *up, size_t count)
{
    for (size_t i = 0; i < count; i += LANES) {
        fvec x = load_floats(gate + i);
        fvec y = load_floats(up + i);
        x = select_floats(x > SWIGLU_LIMIT, splat(SWIGLU_LIMIT), x);
        y = select_floats(y > SWIGLU_LIMIT, splat(SWIGLU_LIMIT), y);
        y = select_floats(y < -SWIGLU_LIMIT, splat(-SWIGLU_LIMIT), y);
        store_floats(gate + i, x * sigmoids(x * SWIGLU_SLOPE) * (y + 1.0F));
    }
}

static void sigmoid_gate(float *x, const float *gate, size_t count)
{
    for (size_t i = 0; i < count; i += LANES)
        store_floats(x + i, load_floats(x + i) * sigmoids(load_floats(gate + i)));
}

static void product(const float *x, const float *y, size_t count, float *out)
{
    for (size_t i = 0; i < count; i += LANES)
        store_floats(out + i, load_floats(x + i) * load_floats(y + i));
}

static void soft_cap(float *x, float cap, size_t count)
{
    for (size_t i = 0; i < count; i += LANES)
        store_floats(x + i,
                     fmadd(sigmoids(load_floats(x + i) * (2 / cap)), splat(2 * cap), splat(-cap)));
}

static void blend(const float *x, float a, const float *y, float b, size_t count, float *out)
{
    for (size_t i = 0; i < count; i += LANES)
        store_floats(out + i, fmadd(load_floats(x + i), splat(a), load_floats(y + i) * b));
}

static struct softmax_part softmax_sum(const float *logits, size_t count)
{
    float largest = largest_of(logits, count);
    fvec sums[SUM_VECTORS] = {0};
    for (size_t i = 0; i < count; i += SUM_LANES) {
        UNROLL
        for (size_t v = 0; v < SUM_VECTORS; v++)
            sums[v] += exp2_negatives((load_floats(logits + i + v * LANES) - largest) * LOG2_E);
    }
    return (struct softmax_part){largest, sum_of_vectors(sums)};
}

INLINE void store_finite_halves(uint16_t *out, fvec x)
{
    uvec magnitude = (uvec)x & MAGNITUDE_BITS;
    uvec sign = (uvec)x ^ magnitude;
    store_halves(out, (fvec)(sign | min_unsigned(magnitude, splat_bits(HALF_MAX_BITS))));
}

static void narrow(const float *x, size_t count, uint16_t *out)
{
    for (size_t i = 0; i < count; i += LANES)
        store_finite_halves(out + i, load_floats(x + i));
}
