#include "engine/model/matrix.h"

#include "kernels/blas.h"

const uint8_t *matrix_stored_row(const struct matrix *matrix, size_t row)
{
    if (!matrix->expert_rows)
        return matrix->stored + row * matrix->tiling.row_size;
    size_t expert = row / matrix->expert_rows;
    const uint8_t *first =
        matrix->slices ? matrix->slices[expert] : matrix->stored + expert * matrix->expert_stride;
    return first + row % matrix->expert_rows * matrix->tiling.row_size;
}

static void matmul(const struct matmul_args *args, const struct matmul_context *context)
{
    if (context->blas_panel && args->tokens >= BLAS_LEAST_TOKENS)
        blas_matmul(context->kernels, args, context->blas_panel);
    else
        context->kernels->matmul(args);
}

/* Interleaves rows on the fly: the last, partial unit of a mapped matrix, and every row of a model
 * that is too large to repack. */
static void matmul_staged(const struct matrix *matrix, size_t row, size_t end,
                          struct matmul_args args, const struct matmul_context *context)
{
    args.weights = context->unit;
    args.rows = ROW_UNIT;
    for (; row < end; row += ROW_UNIT, args.out += ROW_UNIT) {
        interleave_unit(&matrix->tiling, matrix_stored_row(matrix, row),
                        size_min(end - row, ROW_UNIT), context->unit);
        matmul(&args, context);
    }
}

static void add_bias(const float *bias, const struct matmul_args *args)
{
    for (size_t token = 0; token < args->tokens; token++) {
        for (size_t row = 0; row < args->rows; row++)
            args->out[token * args->out_stride + row] += bias[row];
    }
}

void matrix_matmul(const struct matrix *matrix, size_t first_row, struct matmul_args args,
                   const struct matmul_context *context)
{
    args.format = matrix->tiling.format;
    args.columns = matrix->columns;

    struct matmul_args direct = args;
    direct.weights = matrix->interleaved ? matrix->interleaved + first_row * matrix->tiling.row_size
                                         : matrix_stored_row(matrix, first_row);
    direct.stored = !matrix->interleaved && interleave_is_optional(args.format);
    if (matrix->interleaved)
        direct.rows = size_round_up(args.rows, ROW_UNIT);
    else
        direct.rows =
            matrix->tiling.tile_rows == 1 || direct.stored ? args.rows / ROW_UNIT * ROW_UNIT : 0;
    if (direct.rows > 0)
        matmul(&direct, context);

    struct matmul_args rest = args;
    rest.out += direct.rows;
    matmul_staged(matrix, first_row + direct.rows, first_row + args.rows, rest, context);
    if (matrix->bias)
        add_bias(matrix->bias + first_row, &args);
}

void matrix_read_row(const struct matrix *matrix, size_t row, uint8_t *scratch, float *out)
{
    const uint8_t *stored = matrix_stored_row(matrix, row);
    if (matrix->interleaved) {
        interleave_extract(&matrix->tiling, matrix->interleaved, row, scratch);
        stored = scratch;
    }
    quant_dequantize(matrix->tiling.format, stored, out, matrix->columns);
}
