/* Sixteen lanes of AVX-512. */
#pragma once

#include <immintrin.h>

#define LANES 16
#include "kernels/vector/types.h"

enum {
    REGISTERS = 32,
    ATTENTION_VECTORS = 4, /* accumulators for each query of a tile */
};

/* How to prefetch weights. With one token, Zen 4 is a tenth faster with no software prefetch. */
INLINE enum prefetch_kind stream_prefetch(size_t tokens)
{
    if (__builtin_cpu_is("intel"))
        return PREFETCH_SPREAD;
    return tokens == 1 ? PREFETCH_NONE : PREFETCH_L1;
}

INLINE fvec fmadd(fvec a, fvec b, fvec c)
{
    return (fvec)_mm512_fmadd_ps((__m512)a, (__m512)b, (__m512)c);
}

INLINE fvec max_floats(fvec a, fvec b)
{
    return (fvec)_mm512_max_ps((__m512)a, (__m512)b);
}

INLINE uvec max_unsigned(uvec a, uvec b)
{
    return (uvec)_mm512_max_epu32((__m512i)a, (__m512i)b);
}

INLINE uvec min_unsigned(uvec a, uvec b)
{
    return (uvec)_mm512_min_epu32((__m512i)a, (__m512i)b);
}

INLINE float largest_float(fvec v)
{
    return _mm512_reduce_max_ps((__m512)v);
}

INLINE uint32_t largest_unsigned(uvec v)
{
    return _mm512_reduce_max_epu32((__m512i)v);
}

INLINE int32_t sum_of_integers(ivec v)
{
    return _mm512_reduce_add_epi32((__m512i)v);
}

INLINE fvec load_halves(const void *from)
{
    return (fvec)_mm512_cvtph_ps(_mm256_loadu_si256(from));
}

INLINE void store_halves(void *to, fvec v)
{
    _mm256_storeu_si256(to, _mm512_cvtps_ph((__m512)v, _MM_FROUND_TO_NEAREST_INT));
}

INLINE ivec load_bytes(const void *from)
{
    return (ivec)_mm512_cvtepi8_epi32(_mm_loadu_si128(from));
}

INLINE void store_bytes(void *to, ivec v)
{
    _mm_storeu_si128(to, _mm512_cvtepi32_epi8((__m512i)v));
}

/* Replaces each byte, which is below 16, by that entry of the table. */
INLINE uvec lookup_bytes(const void *table, uvec indices)
{
    __m512i entries = _mm512_broadcast_i32x4(_mm_loadu_si128(table));
    return (uvec)_mm512_shuffle_epi8(entries, (__m512i)indices);
}

INLINE __m512i load_two_rows(const uint8_t *low, const uint8_t *high)
{
    __m512i first = _mm512_castsi256_si512(_mm256_loadu_si256((const void *)low));
    return _mm512_inserti64x4(first, _mm256_loadu_si256((const void *)high), 1);
}

/* Reads 32 bytes of each of LANES rows. Lane r of words[i] is word i of row r. */
INLINE void load_transposed(const uint8_t *first, size_t stride, uvec words[GROUP_WORDS])
{
    __m512i quads[2][4]; /* each 128 bits: one word of four rows */
    UNROLL
    for (size_t half = 0; half < 2; half++) {
        __m512i rows[4];
        UNROLL
        for (size_t i = 0; i < 4; i++) {
            const uint8_t *row = first + (8 * half + i) * stride;
            rows[i] = load_two_rows(row, row + 4 * stride);
        }
        __m512i low_01 = _mm512_unpacklo_epi32(rows[0], rows[1]);
        __m512i low_23 = _mm512_unpacklo_epi32(rows[2], rows[3]);
        __m512i high_01 = _mm512_unpackhi_epi32(rows[0], rows[1]);
        __m512i high_23 = _mm512_unpackhi_epi32(rows[2], rows[3]);
        quads[half][0] = _mm512_unpacklo_epi64(low_01, low_23);
        quads[half][1] = _mm512_unpackhi_epi64(low_01, low_23);
        quads[half][2] = _mm512_unpacklo_epi64(high_01, high_23);
        quads[half][3] = _mm512_unpackhi_epi64(high_01, high_23);
    }
    UNROLL
    for (size_t i = 0; i < 4; i++) {
        words[i] = (uvec)_mm512_shuffle_i32x4(quads[0][i], quads[1][i], 0x88);
        words[i + 4] = (uvec)_mm512_shuffle_i32x4(quads[0][i], quads[1][i], 0xDD);
    }
}

INLINE __m128i gather_eight(const uint8_t *first, size_t stride)
{
    uint16_t shorts __attribute__((vector_size(16))) = {0};
    UNROLL
    for (size_t lane = 0; lane < 8; lane++)
        shorts[lane] = load_u16(first + lane * stride);
    return (__m128i)shorts;
}

/* One half from each of LANES rows. */
INLINE fvec gather_halves(const uint8_t *first, size_t stride)
{
    __m128i high = gather_eight(first + 8 * stride, stride);
    return (fvec)_mm512_cvtph_ps(_mm256_set_m128i(high, gather_eight(first, stride)));
}
