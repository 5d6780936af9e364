/* Integer dot products by VNNI, which multiplies unsigned bytes by signed ones. */
#pragma once

#include "kernels/avx512/simd.h"

enum {
    BATCH_TOKENS = 4,
    DOT_NEEDS_UNSIGNED = true,
};

struct dot {
    uvec sum;
};

INLINE void dot_add(struct dot *dot, uvec weights, const int8_t *values, size_t word, size_t bits)
{
    (void)bits;
    uvec four = splat_bits(load_u32(values + 4 * word));
    dot->sum = (uvec)_mm512_dpbusd_epi32((__m512i)dot->sum, (__m512i)weights, (__m512i)four);
}
