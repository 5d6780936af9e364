/* Eight lanes of AVX2, with FMA and F16C. */
#pragma once

#include <immintrin.h>

#define LANES 8
#include "kernels/vector/types.h"

enum {
    REGISTERS = 16,
    ATTENTION_VECTORS = 2, /* accumulators for each query of a tile */
};

/* How to prefetch weights. Several tokens are compute-bound, and PREFETCH_SPREAD adds
 * instructions. */
INLINE enum prefetch_kind stream_prefetch(size_t tokens)
{
    return tokens == 1 && __builtin_cpu_is("intel") ? PREFETCH_SPREAD : PREFETCH_L1;
}

INLINE fvec fmadd(fvec a, fvec b, fvec c)
{
    return (fvec)_mm256_fmadd_ps((__m256)a, (__m256)b, (__m256)c);
}

INLINE fvec max_floats(fvec a, fvec b)
{
    return (fvec)_mm256_max_ps((__m256)a, (__m256)b);
}

INLINE uvec max_unsigned(uvec a, uvec b)
{
    return (uvec)_mm256_max_epu32((__m256i)a, (__m256i)b);
}

INLINE uvec min_unsigned(uvec a, uvec b)
{
    return (uvec)_mm256_min_epu32((__m256i)a, (__m256i)b);
}

/* The three shuffles of a horizontal reduction. */
INLINE uvec exchange_lanes(uvec v, size_t step)
{
    if (step == 0)
        return (uvec)_mm256_permute2x128_si256((__m256i)v, (__m256i)v, 1);
    if (step == 1)
        return (uvec)_mm256_shuffle_epi32((__m256i)v, 0x4E);
    return (uvec)_mm256_shuffle_epi32((__m256i)v, 0xB1);
}

INLINE float largest_float(fvec v)
{
    UNROLL
    for (size_t step = 0; step < 3; step++)
        v = max_floats(v, (fvec)exchange_lanes((uvec)v, step));
    return v[0];
}

INLINE uint32_t largest_unsigned(uvec v)
{
    UNROLL
    for (size_t step = 0; step < 3; step++)
        v = max_unsigned(v, exchange_lanes(v, step));
    return v[0];
}

INLINE int32_t sum_of_integers(ivec v)
{
    UNROLL
    for (size_t step = 0; step < 3; step++)
        v += (ivec)exchange_lanes((uvec)v, step);
    return v[0];
}

INLINE fvec load_halves(const void *from)
{
    return (fvec)_mm256_cvtph_ps(_mm_loadu_si128(from));
}

INLINE void store_halves(void *to, fvec v)
{
    _mm_storeu_si128(to, _mm256_cvtps_ph((__m256)v, _MM_FROUND_TO_NEAREST_INT));
}

INLINE ivec load_bytes(const void *from)
{
    return (ivec)_mm256_cvtepi8_epi32(_mm_loadl_epi64(from));
}

INLINE void store_bytes(void *to, ivec v)
{
    __m128i shorts = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)v),
                                     _mm256_extracti128_si256((__m256i)v, 1));
    __m128i bytes = _mm_packs_epi16(shorts, shorts);
    memcpy(to, &bytes, LANES);
}

/* Replaces each byte, which is below 16, by that entry of the table. */
INLINE uvec lookup_bytes(const void *table, uvec indices)
{
    __m256i entries = _mm256_broadcastsi128_si256(_mm_loadu_si128(table));
    return (uvec)_mm256_shuffle_epi8(entries, (__m256i)indices);
}

INLINE __m256i load_two_rows(const uint8_t *low, const uint8_t *high)
{
    __m256i first = _mm256_castsi128_si256(_mm_loadu_si128((const void *)low));
    return _mm256_inserti128_si256(first, _mm_loadu_si128((const void *)high), 1);
}

/* Reads 32 bytes of each of LANES rows. Lane r of words[i] is word i of row r. */
INLINE void load_transposed(const uint8_t *first, size_t stride, uvec words[GROUP_WORDS])
{
    UNROLL
    for (size_t half = 0; half < 2; half++) {
        __m256i rows[4];
        UNROLL
        for (size_t i = 0; i < 4; i++) {
            const uint8_t *row = first + i * stride + 16 * half;
            rows[i] = load_two_rows(row, row + 4 * stride);
        }
        __m256i low_01 = _mm256_unpacklo_epi32(rows[0], rows[1]);
        __m256i low_23 = _mm256_unpacklo_epi32(rows[2], rows[3]);
        __m256i high_01 = _mm256_unpackhi_epi32(rows[0], rows[1]);
        __m256i high_23 = _mm256_unpackhi_epi32(rows[2], rows[3]);
        words[4 * half] = (uvec)_mm256_unpacklo_epi64(low_01, low_23);
        words[4 * half + 1] = (uvec)_mm256_unpackhi_epi64(low_01, low_23);
        words[4 * half + 2] = (uvec)_mm256_unpacklo_epi64(high_01, high_23);
        words[4 * half + 3] = (uvec)_mm256_unpackhi_epi64(high_01, high_23);
    }
}

/* One half from each of LANES rows. */
INLINE fvec gather_halves(const uint8_t *first, size_t stride)
{
    svec halves = {0};
    UNROLL
    for (size_t lane = 0; lane < LANES; lane++)
        halves[lane] = load_u16(first + lane * stride);
    return load_halves(&halves);
}
