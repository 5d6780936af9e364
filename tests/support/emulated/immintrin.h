/* Stands in for the compiler's header of this name, so that the AVX-512 and VNNI kernels can be
 * checked on a CPU without them. SIMDe does the work; what its release 0.7.4 lacks is here. */
#pragma once

#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_NATIVE
#include <math.h>
#include <simde/x86/avx512.h>

#include "kernels/quant/half.h"

/* SIMDe's own multiply-add rounds twice, and its halves do not round to even. */
#undef _mm256_fmadd_ps
#undef _mm512_fmadd_ps
#undef _mm256_cvtph_ps
#undef _mm256_cvtps_ph

#define EACH_LANE(out_type, out_lane, in_type, in_lane, lanes, in, expression) \
    __extension__({                                                            \
        union {                                                                \
            in_type whole;                                                     \
            in_lane at[sizeof(in_type) / sizeof(in_lane)];                     \
        } from = {in};                                                         \
        union {                                                                \
            out_type whole;                                                    \
            out_lane at[sizeof(out_type) / sizeof(out_lane)];                  \
        } to = {0};                                                            \
        for (size_t lane = 0; lane < (lanes); lane++)                          \
            to.at[lane] = (out_lane)(expression);                              \
        to.whole;                                                              \
    })

#define FOLD_LANES(type, in_type, in, expression)  \
    __extension__({                                \
        union {                                    \
            in_type whole;                         \
            type at[16];                           \
        } from = {in};                             \
        type folded = from.at[0];                  \
        for (size_t lane = 1; lane < 16; lane++)   \
            folded = (expression);                 \
        folded;                                    \
    })

#define LANE from.at[lane]
#define _mm256_fmadd_ps(a, b, c) \
    EACH_LANE(__m256, float, __m256, float, 8, a, fmaf(LANE, (b)[lane], (c)[lane]))
#define _mm512_fmadd_ps(a, b, c) \
    EACH_LANE(__m512, float, __m512, float, 16, a, fmaf(LANE, (b)[lane], (c)[lane]))
#define _mm256_cvtph_ps(v) EACH_LANE(__m256, float, __m128i, uint16_t, 8, v, half_to_float(LANE))
#define _mm512_cvtph_ps(v) EACH_LANE(__m512, float, __m256i, uint16_t, 16, v, half_to_float(LANE))
#define _mm256_cvtps_ph(v, nearest) \
    EACH_LANE(__m128i, uint16_t, __m256, float, 8, v, half_from_float(LANE))
#define _mm512_cvtps_ph(v, nearest) \
    EACH_LANE(__m256i, uint16_t, __m512, float, 16, v, half_from_float(LANE))
#define _mm512_cvtepi8_epi32(v) EACH_LANE(__m512i, int32_t, __m128i, int8_t, 16, v, LANE)
#define _mm512_cvtepi32_epi8(v) EACH_LANE(__m128i, int8_t, __m512i, int32_t, 16, v, LANE)
#define _mm512_reduce_add_epi32(v) FOLD_LANES(int32_t, __m512i, v, folded + LANE)
#define _mm512_reduce_max_epu32(v) FOLD_LANES(uint32_t, __m512i, v, LANE > folded ? LANE : folded)
#define _mm512_reduce_max_ps(v) FOLD_LANES(float, __m512, v, fmaxf(LANE, folded))
#define _mm256_dpbusd_avx_epi32 _mm256_dpbusd_epi32
