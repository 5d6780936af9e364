#include "kernels/quant/quant.h"

#include "kernels/quant/formats.h"

enum { SHORTEST_SPAN = 16 };

static void quantize_f32(const float *values, uint8_t *bytes, size_t count)
{
    memcpy(bytes, values, count * sizeof *values);
}

static void quantize_f16(const float *values, uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        store_half(bytes + 2 * i, values[i]);
}

#define FORMAT_ROW(type, name, length, span, offsets, bits, zero, quantizer)                      \
    [QUANT_##type] = {#type, QUANT_##type,  offsets,       length,   sizeof(struct block_##name), \
                      span,  &order_##name, unpack_##name, quantizer},

static const struct quant_format formats[QUANT_TYPE_LIMIT] = {
    [QUANT_F32] = {"F32", QUANT_F32, false, 1, 4, 1, .quantize = quantize_f32},
    [QUANT_F16] = {"F16", QUANT_F16, false, 1, 2, 1, .quantize = quantize_f16},
    [QUANT_BF16] = {"BF16", QUANT_BF16, false, 1, 2, 1, .quantize = NULL},
    QUANT_FORMATS(FORMAT_ROW)};

const struct quant_format *quant_format_of(uint32_t type)
{
    return type < QUANT_TYPE_LIMIT && formats[type].name ? &formats[type] : NULL;
}

const char *quant_type_name(uint32_t type)
{
#define NAME_ROW(name, id) [id] = #name,
    static const char *const names[QUANT_TYPE_LIMIT] = {QUANT_TYPES(NAME_ROW)};
    return type < QUANT_TYPE_LIMIT ? names[type] : NULL;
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
