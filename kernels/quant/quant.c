#include "kernels/quant/quant.h"

#include "kernels/quant/blocks.h"
#include "kernels/quant/half.h"

enum {
    SHORTEST_SPAN = 16
};

#define FORMAT(name, ...) [QUANT_##name] = {#name, QUANT_##name, __VA_ARGS__}

static const struct quant_format formats[QUANT_TYPE_LIMIT] = {
    FORMAT(F32, false, 1, 4, 1, NULL, quantize_f32),
    FORMAT(F16, false, 1, 2, 1, NULL, quantize_f16),
    FORMAT(BF16, false, 1, 2, 1, NULL, NULL),
    FORMAT(Q8_0, false, 32, sizeof(struct block_q8_0), 32, unpack_q8_0, quantize_q8_0),
    FORMAT(Q4_0, false, 32, sizeof(struct block_q4_0), 32, unpack_q4_0, quantize_q4_0),
    FORMAT(Q4_1, true, 32, sizeof(struct block_q4_1), 32, unpack_q4_1, NULL),
    FORMAT(Q5_0, false, 32, sizeof(struct block_q5_0), 32, unpack_q5_0, quantize_q5_0),
    FORMAT(Q5_1, true, 32, sizeof(struct block_q5_1), 32, unpack_q5_1, quantize_q5_1),
    FORMAT(Q2_K, true, 256, sizeof(struct block_q2_k), 16, unpack_q2_k, NULL),
    FORMAT(Q3_K, false, 256, sizeof(struct block_q3_k), 16, unpack_q3_k, NULL),
    FORMAT(Q4_K, true, 256, sizeof(struct block_q4_k), 32, unpack_q4_k, quantize_q4_k),
    FORMAT(Q5_K, true, 256, sizeof(struct block_q5_k), 32, unpack_q5_k, quantize_q5_k),
    FORMAT(Q6_K, false, 256, sizeof(struct block_q6_k), 16, unpack_q6_k, quantize_q6_k),
    FORMAT(IQ4_NL, false, 32, sizeof(struct block_q4_0), 32, unpack_iq4_nl, NULL),
    FORMAT(IQ4_XS, false, 256, sizeof(struct block_iq4_xs), 32, unpack_iq4_xs, NULL),
};

static const char *const unsupported_names[] = {
    [4] = "Q4_2",      [5] = "Q4_3",        [9] = "Q8_1",        [15] = "Q8_K",
    [16] = "IQ2_XXS",  [17] = "IQ2_XS",     [18] = "IQ3_XXS",    [19] = "IQ1_S",
    [21] = "IQ3_S",    [22] = "IQ2_S",      [24] = "I8",         [25] = "I16",
    [26] = "I32",      [27] = "I64",        [28] = "F64",        [29] = "IQ1_M",
    [31] = "Q4_0_4_4", [32] = "Q4_0_4_8",   [33] = "Q4_0_8_8",   [34] = "TQ1_0",
    [35] = "TQ2_0",    [36] = "IQ4_NL_4_4", [37] = "IQ4_NL_4_8", [38] = "IQ4_NL_8_8",
    [39] = "MXFP4",    [40] = "NVFP4",      [41] = "Q1_0",       [42] = "Q2_0",
};

const struct quant_format *quant_format_of(uint32_t type)
{
    return type < QUANT_TYPE_LIMIT && formats[type].name ? &formats[type] : NULL;
}

const char *quant_type_name(uint32_t type)
{
    if (quant_format_of(type))
        return formats[type].name;
    size_t limit = sizeof unsupported_names / sizeof *unsupported_names;
    return type < limit ? unsupported_names[type] : NULL;
}

static void dequantize_block(const struct quant_format *format, const uint8_t *bytes, float *values)
{
    struct quant_block block;
    format->unpack(bytes, &block);
    for (size_t start = 0; start < format->block_length; start += SHORTEST_SPAN) {
        size_t span = start / format->scale_span;
        float scale = block.d * (float)block.scales[span];
        /* Adding -0 changes no float, not even a zero's sign. */
        float offset = format->has_offsets ? block.m * (float)block.offsets[span] : -0.0F;
        for (size_t i = 0; i < SHORTEST_SPAN; i++)
            values[start + i] = scale * (float)block.values[start + i] + offset;
    }
}

void quant_dequantize(const struct quant_format *format, const uint8_t *bytes, float *values,
                      size_t count)
{
    if (format->type == QUANT_F32) {
        memcpy(values, bytes, count * sizeof *values);
    } else if (format->type == QUANT_F16) {
        for (size_t i = 0; i < count; i++)
            values[i] = half_to_float(load_u16(bytes + 2 * i));
    } else if (format->type == QUANT_BF16) {
        for (size_t i = 0; i < count; i++)
            values[i] = bfloat_to_float(load_u16(bytes + 2 * i));
    } else {
        for (size_t i = 0; i < count; i += format->block_length, bytes += format->block_size)
            dequantize_block(format, bytes, values + i);
    }
}
