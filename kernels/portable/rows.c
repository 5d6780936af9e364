/* The portable kernels that work along one row, and the portable table. */
#include "kernels/arithmetic.h"
#include "kernels/portable/portable.h"

static void rms_norm(const float *x, const float *weights, size_t count, float epsilon, float *out)
{
    float lanes[SUM_LANES] = {0};
    for (size_t i = 0; i < count; i++)
        lanes[i % SUM_LANES] = fmaf(x[i], x[i], lanes[i % SUM_LANES]);
    float factor = rms_factor(sum_of_lanes(lanes), count, epsilon);
    for (size_t i = 0; i < count; i++)
        out[i] = x[i] * factor * weights[i];
}

static float sigmoid(float x)
{
    float decay = exp2_negative(fabsf(x) * -LOG2_E);
    return (x < 0 ? decay : 1.0F) / (1.0F + decay);
}

static void swiglu(float *gate, const float *up, size_t count)
{
    for (size_t i = 0; i < count; i++)
        gate[i] = gate[i] * sigmoid(gate[i]) * up[i];
}

static void geglu(float *gate, const float *up, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        float x = gate[i];
        gate[i] = x * sigmoid(x * fmaf(x * x, GELU_CUBIC, GELU_LINEAR)) * up[i];
    }
}

static void soft_cap(float *x, float cap, size_t count)
{
    for (size_t i = 0; i < count; i++)
        x[i] = fmaf(sigmoid(x[i] * (2 / cap)), 2 * cap, -cap);
}

static void blend(const float *x, float a, const float *y, float b, size_t count, float *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = fmaf(x[i], a, y[i] * b);
}

static struct softmax_part softmax_sum(const float *logits, size_t count)
{
    float largest = -INFINITY;
    for (size_t i = 0; i < count; i++)
        largest = logits[i] > largest ? logits[i] : largest;
    float lanes[SUM_LANES] = {0};
    for (size_t i = 0; i < count; i++)
        lanes[i % SUM_LANES] += exp2_negative((logits[i] - largest) * LOG2_E);
    return (struct softmax_part){largest, sum_of_lanes(lanes)};
}

static uint16_t finite_half(float x)
{
    uint32_t magnitude = float_to_bits(x) & MAGNITUDE_BITS;
    uint32_t sign = float_to_bits(x) ^ magnitude;
    return half_from_float(
        float_from_bits(sign | (magnitude < HALF_MAX_BITS ? magnitude : HALF_MAX_BITS)));
}

static void narrow(const float *x, size_t count, uint16_t *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = finite_half(x[i]);
}

static void expand_keys(const int8_t *bytes, const uint16_t *scales, size_t count, uint16_t *out)
{
    for (size_t i = 0; i < count; i++) {
        uint16_t scale = scales[i / KEY_BLOCK / QUANT_GROUP * KEY_BLOCK + i % KEY_BLOCK];
        out[i] = finite_half((float)bytes[i] * half_to_float(scale));
    }
}

static void expand_values(const int8_t *bytes, const uint16_t *scales, size_t count, uint16_t *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = finite_half((float)bytes[i] * half_to_float(scales[i / QUANT_GROUP]));
}

const struct kernels kernels_portable = {
    .tile_rows = 1,
    .quantize = portable_quantize,
    .matmul = portable_matmul,
    .attend = portable_attend,
    .rms_norm = rms_norm,
    .swiglu = swiglu,
    .geglu = geglu,
    .soft_cap = soft_cap,
    .blend = blend,
    .softmax_sum = softmax_sum,
    .widen = portable_widen,
    .narrow = narrow,
    .expand_keys = expand_keys,
    .expand_values = expand_values,
};
