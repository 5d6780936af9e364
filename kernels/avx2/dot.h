/* Integer dot products in AVX2, which multiplies unsigned bytes by signed ones into 16 bits. The
 * smaller the weights, the more products add up there before they must be widened. */
#pragma once

#include "kernels/avx2/simd.h"

enum {
    BATCH_TOKENS = 4,
    DOT_NEEDS_UNSIGNED = false,
};

/* Keeps the compiler from regrouping a chain of additions, which would take more registers than
 * there are. */
#ifdef __AVX2__
#define IN_ORDER(value) __asm__("" : "+x"(value))
#else
#define IN_ORDER(value) (void)(value) /* emulated */
#endif

struct dot {
    uvec sum;
    __m256i narrow;
};

INLINE void dot_add(struct dot *dot, uvec weights, const int8_t *values, size_t word, size_t bits)
{
    /* Two products of each word share 16 bits: 2 * run * (2^bits - 1) * 127 < 2^15. */
    size_t run = bits == 8 ? 1 : (size_t)128 >> bits;
    __m256i left = (__m256i)weights;
    __m256i right = (__m256i)splat_bits(load_u32(values + 4 * word));
    if (bits == 8) {
        right = _mm256_sign_epi8(right, left);
        left = _mm256_abs_epi8(left);
    }
    __m256i pairs = _mm256_maddubs_epi16(left, right);
    if (word % run != 0)
        pairs = _mm256_add_epi16(dot->narrow, pairs);
    if ((word + 1) % run != 0) {
        IN_ORDER(pairs);
        dot->narrow = pairs;
        return;
    }
    uvec sum = dot->sum + (uvec)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
    IN_ORDER(sum);
    dot->sum = sum;
}
