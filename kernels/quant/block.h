/* The two descriptions that every block format provides: a block in unpacked form, and the order of
 * its bytes in an interleaved tile. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    QUANT_GROUP = 32,      /* weights in the smallest block */
    QUANT_BLOCK_MAX = 256, /* weights in the largest */
    QUANT_ORDER_RANGES = 8,
};

/* An unpacked block. With s = e / format.scale_span, weight e is
 *     (d * scales[s]) * values[e] + m * offsets[s]
 * A format with one scale has scales[0] = 1; offsets[0] is then 1 if it has a minimum. K formats
 * subtract their minimum, so their m is the stored dmin negated. */
struct quant_block {
    float d;
    float m;
    int8_t scales[QUANT_BLOCK_MAX / 16];
    uint8_t offsets[QUANT_BLOCK_MAX / 16];
    int8_t values[QUANT_BLOCK_MAX]; /* with the zero point removed or the table applied */
};

/* A block's byte ranges, in the order that a vector kernel first reads them: the hardware
 * prefetcher follows only rising addresses. The result is cut into `bytes` 8-bit fields, then
 * `shorts` 16-bit fields, then 32-bit fields. */
struct quant_order {
    uint8_t bytes, shorts;
    struct quant_range {
        uint8_t offset, size; /* in the stored block */
        bool zipped;          /* its 32-bit fields alternate with those of the next range */
    } ranges[QUANT_ORDER_RANGES];
};
