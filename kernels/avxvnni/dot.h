/* Integer dot products by AVX-VNNI, which multiplies unsigned bytes by signed ones. */
#pragma once

#include "kernels/avx2/simd.h"

enum {
    BATCH_TOKENS = 5,
    DOT_NEEDS_UNSIGNED = true,
};

struct dot {
    uvec sum;
};

INLINE void dot_add(struct dot *dot, uvec weights, const int8_t *values, size_t word, size_t bits)
{
    (void)bits;
    uvec four = splat_bits(load_u32(values + 4 * word));
    dot->sum = (uvec)_mm256_dpbusd_avx_epi32((__m256i)dot->sum, (__m256i)weights, (__m256i)four);
}
