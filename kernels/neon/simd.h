/* Four lanes of NEON. */
#pragma once

#include <arm_neon.h>

#define LANES 4
#include "kernels/vector/types.h"

enum {
    REGISTERS = 32,
    ATTENTION_VECTORS = 4, /* accumulators for each query of a tile */
};

/* For Arm, gcc moves loads up before it allocates registers, even if it must then spill. */
#define SCHEDULING_BARRIER() __asm__ volatile("")

INLINE enum prefetch_kind stream_prefetch(size_t tokens)
{
    (void)tokens;
    return PREFETCH_L1;
}

INLINE fvec fmadd(fvec a, fvec b, fvec c)
{
    return (fvec)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b);
}

INLINE fvec max_floats(fvec a, fvec b)
{
    return (fvec)vmaxnmq_f32((float32x4_t)a, (float32x4_t)b);
}

INLINE uvec max_unsigned(uvec a, uvec b)
{
    return (uvec)vmaxq_u32((uint32x4_t)a, (uint32x4_t)b);
}

INLINE uvec min_unsigned(uvec a, uvec b)
{
    return (uvec)vminq_u32((uint32x4_t)a, (uint32x4_t)b);
}

INLINE float largest_float(fvec v)
{
    return vmaxnmvq_f32((float32x4_t)v);
}

INLINE uint32_t largest_unsigned(uvec v)
{
    return vmaxvq_u32((uint32x4_t)v);
}

INLINE int32_t sum_of_integers(ivec v)
{
    return vaddvq_s32((int32x4_t)v);
}

INLINE fvec load_halves(const void *from)
{
    return (fvec)vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(from)));
}

INLINE void store_halves(void *to, fvec v)
{
    vst1_u8(to, vreinterpret_u8_f16(vcvt_f16_f32((float32x4_t)v)));
}

INLINE ivec load_bytes(const void *from)
{
    int8x8_t bytes = vreinterpret_s8_u32(vdup_n_u32(load_u32(from)));
    return (ivec)vmovl_s16(vget_low_s16(vmovl_s8(bytes)));
}

INLINE void store_bytes(void *to, ivec v)
{
    int16x4_t shorts = vmovn_s32((int32x4_t)v);
    int8x8_t bytes = vmovn_s16(vcombine_s16(shorts, shorts));
    memcpy(to, &bytes, LANES);
}

/* Replaces each byte, which is below 16, by that entry of the table. */
INLINE uvec lookup_bytes(const void *table, uvec indices)
{
    return (uvec)vqtbl1q_u8(vld1q_u8(table), (uint8x16_t)indices);
}

/* These two are described in kernels/vector/unpack.h. Shifting bytes needs fewer masks than
 * shifting words does. */
#define HAS_BYTE_SHIFTS
#define JOIN_FIELDS join_fields

INLINE uint8x16_t shift_bytes(uvec word, size_t from, size_t to)
{
    uint8x16_t bytes = (uint8x16_t)word;
    return from >= to ? bytes >> (uint8_t)(from - to) : bytes << (uint8_t)(to - from);
}

INLINE uvec fields(uvec word, size_t from, size_t count, size_t to)
{
    uint8x16_t moved = shift_bytes(word, from, to);
    if (__builtin_constant_p(from) && from + count == 8 && to == 0)
        return (uvec)moved;
    return (uvec)(moved & (uint8_t)(((1U << count) - 1) << to));
}

INLINE uvec join_fields(uvec low, size_t low_from, uvec high, size_t from, size_t count)
{
    uint8x16_t joined;
    if (!__builtin_constant_p(low_from))
        joined =
            vbslq_u8(vdupq_n_u8(15), shift_bytes(low, low_from, 0), shift_bytes(high, from, 4));
    else if (low_from == 0)
        joined = vsliq_n_u8((uint8x16_t)low, shift_bytes(high, from, 0), 4);
    else
        joined = vsriq_n_u8(shift_bytes(high, from, 4), (uint8x16_t)low, 4);
    return (uvec)(joined & (uint8_t)((16U << count) - 1));
}

/* Reads 32 bytes of each of LANES rows. Lane r of words[i] is word i of row r. */
INLINE void load_transposed(const uint8_t *first, size_t stride, uvec words[GROUP_WORDS])
{
    UNROLL
    for (size_t half = 0; half < 2; half++) {
        uint32x4_t rows[4];
        UNROLL
        for (size_t i = 0; i < 4; i++)
            rows[i] = (uint32x4_t)vld1q_u8(first + i * stride + 16 * half);
        uint64x2_t low_01 = (uint64x2_t)vzip1q_u32(rows[0], rows[1]);
        uint64x2_t low_23 = (uint64x2_t)vzip1q_u32(rows[2], rows[3]);
        uint64x2_t high_01 = (uint64x2_t)vzip2q_u32(rows[0], rows[1]);
        uint64x2_t high_23 = (uint64x2_t)vzip2q_u32(rows[2], rows[3]);
        words[4 * half] = (uvec)vzip1q_u64(low_01, low_23);
        words[4 * half + 1] = (uvec)vzip2q_u64(low_01, low_23);
        words[4 * half + 2] = (uvec)vzip1q_u64(high_01, high_23);
        words[4 * half + 3] = (uvec)vzip2q_u64(high_01, high_23);
    }
}

/* One half from each of LANES rows. */
INLINE fvec gather_halves(const uint8_t *first, size_t stride)
{
    uint64_t halves = 0; /* joined in an integer register, which leaves the vector pipes free */
    UNROLL
    for (size_t lane = 0; lane < LANES; lane++)
        halves |= (uint64_t)load_u16(first + lane * stride) << 16 * lane;
    return load_halves(&halves);
}
