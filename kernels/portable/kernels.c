#include "kernels/arithmetic.h"
#include "kernels/portable/portable.h"

static void quantize_group(const float *x, struct activation_group *group)
{
    uint32_t largest = 0; /* as bits, which order as magnitudes do and put NaN last */
    for (size_t i = 0; i < QUANT_GROUP; i++) {
        uint32_t magnitude = float_to_bits(x[i]) & MAGNITUDE_BITS;
        largest = magnitude > largest ? magnitude : largest;
    }
    float factor = activation_set_scale(group, float_from_bits(largest));
    int32_t sums[2] = {0};
    for (size_t i = 0; i < QUANT_GROUP; i++) {
        group->values[i] = (int8_t)(uint8_t)float_to_bits(fmaf(x[i], factor, ROUNDER));
        sums[i / 16] += group->values[i];
    }
    activation_set_sums(group, sums[0], sums[1]);
}

void portable_quantize(const float *x, size_t count, struct activation_group *groups, size_t stride)
{
    for (size_t g = 0; g < count / QUANT_GROUP; g++)
        quantize_group(x + g * QUANT_GROUP, &groups[g * stride]);
}

static int32_t dot_16(const int8_t *a, const int8_t *b)
{
    int32_t sum = 0;
    for (size_t i = 0; i < 16; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Continues one output's chain over the span of weights that begins at `first`. */
static float add_span(float sum, const struct quant_format *format, const struct quant_block *block,
                      size_t first, const struct activation_group *group)
{
    size_t span = first / format->scale_span;
    size_t within = first % QUANT_GROUP;
    bool whole = format->scale_span == QUANT_GROUP;
    int32_t dot = dot_16(block->values + first, group->values + within);
    if (whole)
        dot += dot_16(block->values + first + 16, group->values + 16);
    sum = fmaf((float)dot * (block->d * (float)block->scales[span]), group->scale, sum);
    if (!format->has_offsets)
        return sum;
    float total = whole ? group->total : activation_half_total(group, within / 16);
    return fmaf(block->m * (float)block->offsets[span], total, sum);
}

static void matmul_quantized_row(const struct matmul_args *args, const uint8_t *row, float *out)
{
    const struct quant_format *format = args->format;
    float sums[TOKEN_BLOCK];
    memset(sums, 0, args->tokens * sizeof *sums);
    for (size_t column = 0; column < args->columns; column += format->block_length) {
        struct quant_block block;
        format->unpack(row, &block);
        row += format->block_size;
        for (size_t first = 0; first < format->block_length; first += format->scale_span) {
            const struct activation_group *groups =
                args->groups + (column + first) / QUANT_GROUP * args->tokens;
            for (size_t token = 0; token < args->tokens; token++)
                sums[token] = add_span(sums[token], format, &block, first, &groups[token]);
        }
    }
    for (size_t token = 0; token < args->tokens; token++)
        out[token * args->out_stride] = sums[token];
}

void portable_widen(enum quant_type type, const uint8_t *bytes, size_t count, float *out)
{
    quant_dequantize(quant_format_of(type), bytes, out, count);
}

static void matmul_float_row(const struct matmul_args *args, const uint8_t *row, float *out)
{
    for (size_t token = 0; token < args->tokens; token++) {
        const float *x = args->floats + token * args->columns;
        float lanes[SUM_LANES] = {0};
        for (size_t column = 0; column < args->columns; column += SUM_LANES) {
            float weights[SUM_LANES];
            quant_dequantize(args->format, row + column * args->format->block_size, weights,
                             SUM_LANES);
            for (size_t i = 0; i < SUM_LANES; i++)
                lanes[i] = fmaf(weights[i], x[column + i], lanes[i]);
        }
        out[token * args->out_stride] = sum_of_lanes(lanes);
    }
}

void portable_matmul(const struct matmul_args *args)
{
    size_t row_size = quant_size(args->format, args->columns);
    for (size_t row = 0; row < args->rows; row++) {
        if (quant_is_float(args->format))
            matmul_float_row(args, args->weights + row * row_size, args->out + row);
        else
            matmul_quantized_row(args, args->weights + row * row_size, args->out + row);
    }
}
