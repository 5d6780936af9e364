#include "tests/support/noise.h"

#include <math.h>
#include <string.h>

uint32_t noise_bits(struct noise *noise)
{
    noise->state = noise->state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(noise->state >> 32);
}

size_t noise_below(struct noise *noise, size_t limit)
{
    return (size_t)((uint64_t)noise_bits(noise) * limit >> 32);
}

void noise_floats(struct noise *noise, float *values, size_t count, float magnitude)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(int32_t)noise_bits(noise) * 0x1p-31F * magnitude;
}

static bool is_finite_block(const struct quant_format *format, const uint8_t *block)
{
    float values[QUANT_BLOCK_MAX];
    quant_dequantize(format, block, values, format->block_length);
    for (size_t i = 0; i < format->block_length; i++) {
        if (!(fabsf(values[i]) < 1e10F))
            return false;
    }
    return true;
}

void noise_weights(struct noise *noise, const struct quant_format *format, uint8_t *bytes,
                   size_t count)
{
    static const uint8_t extremes[] = {0x00, 0xFF, 0x80, 0x7F};
    for (size_t i = 0; i < count / format->block_length; i++) {
        uint8_t *block = bytes + i * format->block_size;
        size_t kind = noise_below(noise, 16);
        for (size_t at = 0; at < format->block_size; at++)
            block[at] = kind < sizeof extremes ? extremes[kind] : (uint8_t)noise_bits(noise);
        /* Every format's scales lie in the first or the last four bytes of a block. */
        while (!is_finite_block(format, block)) {
            for (size_t at = 0; at < 4 && at < format->block_size; at++) {
                block[at] = (uint8_t)noise_bits(noise);
                block[format->block_size - 1 - at] = (uint8_t)noise_bits(noise);
            }
        }
    }
}
