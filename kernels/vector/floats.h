/* Matmul and conversion of F32, F16 and BF16 weights. */
#pragma once

#include "kernels/vector/types.h"

enum {
    FLOAT_ROWS = FLOAT_ROW_UNIT, /* read side by side, far apart */
    FLOAT_AHEAD = 512,           /* bytes prefetched in each */
};

INLINE size_t float_size(enum quant_type type)
{
    return type == QUANT_F32 ? 4 : 2;
}

INLINE fvec load_weights(enum quant_type type, const uint8_t *bytes)
{
    if (type == QUANT_F32)
        return load_floats(bytes);
    return type == QUANT_F16 ? load_halves(bytes) : (fvec)(load_shorts(bytes) << 16);
}

static void widen(enum quant_type type, const uint8_t *bytes, size_t count, float *out)
{
    for (size_t i = 0; i < count; i += LANES)
        store_floats(out + i, load_weights(type, bytes + i * float_size(type)));
}

INLINE void matmul_float_rows(enum quant_type type, const struct matmul_args *args, size_t row,
                              size_t token)
{
    size_t run = args->rows / FLOAT_ROWS;
    size_t row_size = args->columns * float_size(type);
    const float *x = args->floats + token * args->columns;
    fvec sums[FLOAT_ROWS][SUM_VECTORS] = {0};
    for (size_t column = 0; column < args->columns; column += SUM_LANES) {
        UNROLL
        for (size_t r = 0; r < FLOAT_ROWS; r++) {
            const uint8_t *weights = args->weights + (row + r * run) * row_size;
            prefetch(weights, column * float_size(type),
                     (struct lookahead){PREFETCH_L1, .bytes = FLOAT_AHEAD});
            UNROLL
            for (size_t v = 0; v < SUM_VECTORS; v++) {
                size_t at = column + v * LANES;
                fvec widened = load_weights(type, weights + at * float_size(type));
                sums[r][v] = fmadd(widened, load_floats(x + at), sums[r][v]);
            }
        }
    }
    UNROLL
    for (size_t r = 0; r < FLOAT_ROWS; r++)
        args->out[token * args->out_stride + row + r * run] = sum_of_vectors(sums[r]);
}

static void matmul_floats(const struct matmul_args *args)
{
    for (size_t row = 0; row < args->rows / FLOAT_ROWS; row++) {
        for (size_t token = 0; token < args->tokens; token++) {
            if (args->format->type == QUANT_F32)
                matmul_float_rows(QUANT_F32, args, row, token);
            else if (args->format->type == QUANT_F16)
                matmul_float_rows(QUANT_F16, args, row, token);
            else
                matmul_float_rows(QUANT_BF16, args, row, token);
        }
    }
}
