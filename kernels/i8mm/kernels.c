/* NEON, with Arm's 8-bit matrix multiply for batches. */
#include "kernels/i8mm/matmul.h"

#include "kernels/vector/table.h"

static size_t probe_smmla(const struct activation_group *groups, size_t count, uint32_t *checksum)
{
    int32x4_t dots[PROBE_CHAINS];
    int8x16_t weights = (int8x16_t)splat_bits(*checksum);
    UNROLL
    for (size_t i = 0; i < PROBE_CHAINS; i++)
        dots[i] = vdupq_n_s32((int32_t)i);
    for (size_t group = 0; group < count; group++) {
        UNROLL
        for (size_t half = 0; half < 2; half++) {
            int8x16_t values = vld1q_s8(groups[group].values + 16 * half);
            UNROLL
            for (size_t i = 0; i < PROBE_CHAINS; i++)
                dots[i] = vmmlaq_s32(dots[i], values, weights);
        }
    }
    UNROLL
    for (size_t i = 0; i < PROBE_CHAINS; i++)
        *checksum += largest_unsigned((uvec)dots[i]);
    const size_t multiply_adds = 32; /* in one smmla */
    return 2 * count * 2 * PROBE_CHAINS * multiply_adds;
}

const struct kernels kernels_i8mm = VECTOR_KERNELS_WITH(matmul_i8mm, probe_smmla);
