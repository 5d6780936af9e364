/* Integer dot products by Arm's dot-product extension, which multiplies signed bytes and takes its
 * second operand from one lane of a register. */
#pragma once

#include "kernels/neon/simd.h"

enum {
    BATCH_TOKENS = 3,
    DOT_NEEDS_UNSIGNED = false,
};

struct dot {
    uvec sum;
};

INLINE void dot_add(struct dot *dot, uvec weights, const int8_t *values, size_t word, size_t bits)
{
    (void)bits;
    int32x4_t sum = (int32x4_t)dot->sum;
    int8x16_t sixteen = vld1q_s8(values + word / 4 * 16);
    if (word % 4 == 0)
        sum = vdotq_laneq_s32(sum, (int8x16_t)weights, sixteen, 0);
    else if (word % 4 == 1)
        sum = vdotq_laneq_s32(sum, (int8x16_t)weights, sixteen, 1);
    else if (word % 4 == 2)
        sum = vdotq_laneq_s32(sum, (int8x16_t)weights, sixteen, 2);
    else
        sum = vdotq_laneq_s32(sum, (int8x16_t)weights, sixteen, 3);
    dot->sum = (uvec)sum;
}
