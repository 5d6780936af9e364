/* One token against Q8_0 as its file stores it. Transposing four rows into lanes takes more
 * instructions than their dot products do, so each row is summed across a register instead. Integer
 * sums are the same in any order. */
#pragma once

#include "kernels/neon/dot.h"

#include "kernels/vector/matmul.h"

/* Lane r is the dot product of the group with row r's block. */
INLINE ivec dot_stored_rows(struct tile_block block, const struct activation_group *group)
{
    int8x16_t low = vld1q_s8(group->values), high = vld1q_s8(group->values + 16);
    int32x4_t dots[LANES];
    UNROLL
    for (size_t lane = 0; lane < LANES; lane++) {
        const struct block_q8_0 *stored = (const void *)(block.bytes + lane * block.lane_stride);
        dots[lane] = vdotq_s32(vdupq_n_s32(0), vld1q_s8(stored->values), low);
        dots[lane] = vdotq_s32(dots[lane], vld1q_s8(stored->values + 16), high);
    }
    return vpaddq_s32(vpaddq_s32(dots[0], dots[1]), vpaddq_s32(dots[2], dots[3]));
}

/* The outputs of LANES rows that are `run` apart. */
INLINE fvec stream_stored_rows(const struct matmul_args *args, size_t row, size_t run)
{
    const struct lookahead ahead = {PREFETCH_L1, .bytes = LANE_AHEAD};
    struct tile_block block = block_at(stored_q8_0(), args, row, run, 0);
    const struct activation_group *group = args->groups;
    size_t blocks = args->columns / QUANT_GROUP;
    fvec sum = {0};
    for (size_t index = 0; index < blocks; index++, group += args->group_stride) {
        prefetch_group(stored_q8_0(), block, index, 0, ahead);
        fvec scales = gather_halves(block.bytes, block.lane_stride);
        sum = fmadd(to_floats(dot_stored_rows(block, group)) * scales, splat(group->scale), sum);
        block.bytes += sizeof(struct block_q8_0);
    }
    return sum;
}

static void matmul_stored_one_token(const struct matmul_args *args)
{
    size_t row_size = quant_size(args->format, args->columns);
    for (size_t done = 0, run = 0; done < args->rows; done += run * LANES) {
        run = lane_run(args->rows - done, row_size);
        for (size_t row = done; row < done + run; row++) {
            fvec sums = stream_stored_rows(args, row, run);
            for (size_t lane = 0; lane < LANES; lane++)
                args->out[row + lane * run] = sums[lane];
        }
    }
}
