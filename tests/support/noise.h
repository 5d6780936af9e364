/* Seeded test data, the same on every machine. */
#pragma once

#include "kernels/quant/quant.h"

struct noise {
    uint64_t state;
};

uint32_t noise_bits(struct noise *noise);

/* From 0 to limit - 1. */
size_t noise_below(struct noise *noise, size_t limit);

/* Between -magnitude and magnitude. */
void noise_floats(struct noise *noise, float *values, size_t count, float magnitude);

/* Stored weights with finite scales. Some blocks are nothing but the largest or the smallest values
 * that the format has. */
void noise_weights(struct noise *noise, const struct quant_format *format, uint8_t *bytes,
                   size_t count);
