/* Stands in for the compiler's header of this name, so that the AVX-512 and VNNI kernels can be
 * checked on a CPU without them. SIMDe does the work; what its release 0.7.4 lacks is here. */
#pragma once

#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_NATIVE
#include <math.h>
#include <simde/x86/avx512.h>

#include "kernels/quant/half.h"

/* Some kernels take another path for each maker of CPUs. dispatch.c sets the name. */
extern const char *emulated_vendor;
#define __builtin_cpu_is(name) (*emulated_vendor == *(name))

/* SIMDe's own multiply-add rounds twice, and its halves do not round to even. */
#undef _mm256_fmadd_ps
#undef _mm512_fmadd_ps
#undef _mm256_cvtph_ps
#undef _mm256_cvtps_ph

/* Defines an intrinsic by what it does to each lane. */
#define BY_LANE(out_type, out_lane, name, in_type, in_lane, expression) \
    static inline out_type name(in_type vector)                         \
    {                                                                   \
        in_lane in[sizeof(in_type) / sizeof(in_lane)];                  \
        out_lane out[sizeof(in_type) / sizeof(in_lane)];                \
        out_type result;                                                \
        memcpy(in, &vector, sizeof in);                                 \
        for (size_t i = 0; i < sizeof in / sizeof *in; i++)             \
            out[i] = (out_lane)(expression);                            \
        memcpy(&result, out, sizeof result);                            \
        return result;                                                  \
    }

BY_LANE(__m256, float, _mm256_cvtph_ps, __m128i, uint16_t, half_to_float(in[i]))
BY_LANE(__m512, float, _mm512_cvtph_ps, __m256i, uint16_t, half_to_float(in[i]))
BY_LANE(__m128i, uint16_t, narrow_8, __m256, float, half_from_float(in[i]))
BY_LANE(__m256i, uint16_t, narrow_16, __m512, float, half_from_float(in[i]))
BY_LANE(__m512i, int32_t, _mm512_cvtepi8_epi32, __m128i, int8_t, in[i])
BY_LANE(__m128i, int8_t, _mm512_cvtepi32_epi8, __m512i, int32_t, in[i])

#define _mm256_cvtps_ph(vector, nearest) narrow_8(vector)
#define _mm512_cvtps_ph(vector, nearest) narrow_16(vector)
#define _mm256_dpbusd_avx_epi32 _mm256_dpbusd_epi32

#define FUSED(type, name)                                   \
    static inline type name(type a, type b, type c)         \
    {                                                       \
        for (size_t i = 0; i < sizeof a / sizeof a[0]; i++) \
            c[i] = fmaf(a[i], b[i], c[i]);                  \
        return c;                                           \
    }

FUSED(__m256, _mm256_fmadd_ps)
FUSED(__m512, _mm512_fmadd_ps)

#define REDUCTION(lane, name, in_type, expression) \
    static inline lane name(in_type vector)        \
    {                                              \
        lane in[16];                               \
        memcpy(in, &vector, sizeof in);            \
        for (size_t i = 1; i < 16; i++)            \
            in[0] = (expression);                  \
        return in[0];                              \
    }

REDUCTION(int32_t, _mm512_reduce_add_epi32, __m512i, in[0] + in[i])
REDUCTION(uint32_t, _mm512_reduce_max_epu32, __m512i, in[i] > in[0] ? in[i] : in[0])
REDUCTION(float, _mm512_reduce_max_ps, __m512, fmaxf(in[0], in[i]))
