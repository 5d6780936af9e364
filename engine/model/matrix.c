#include "engine/model/matrix.h"

#include "kernels/blas.h"

static const uint8_t *stored_row(const struct matrix *matrix, size_t row)
{
    if (!matrix->slices)
        return matrix->stored + row * matrix->tiling.row_size;
    return matrix->slices[row / matrix->expert_rows] +
           row % matrix->expert_rows * matrix->tiling.row_size;
}

static void matmul(const struct matmul_args *product, const struct multiplier *multiplier)
{
    if (multiplier->blas_panel && product->tokens >= BLAS_LEAST_TOKENS)
        blas_matmul(multiplier->kernels, product, multiplier->blas_panel);
    else
        multiplier->kernels->matmul(product);
}

/* For rows that are not where the kernels can read them: the ragged end of a matrix in its file,
 * and all of a model that is too large to copy. */
static void multiply_staged(const struct matrix *matrix, size_t row, size_t end,
                            struct matmul_args product, const struct multiplier *multiplier)
{
    product.weights = multiplier->unit;
    product.rows = ROW_UNIT;
    for (; row < end; row += ROW_UNIT, product.out += ROW_UNIT) {
        interleave_unit(&matrix->tiling, stored_row(matrix, row), size_min(end - row, ROW_UNIT),
                        multiplier->unit);
        matmul(&product, multiplier);
    }
}

static void add_bias(const float *bias, const struct matmul_args *product)
{
    for (size_t token = 0; token < product->tokens; token++) {
        for (size_t row = 0; row < product->rows; row++)
            product->out[token * product->out_stride + row] += bias[row];
    }
}

void matrix_multiply(const struct matrix *matrix, size_t first_row, struct matmul_args product,
                     const struct multiplier *multiplier)
{
    product.format = matrix->tiling.format;
    product.columns = matrix->columns;

    struct matmul_args direct = product;
    direct.weights = matrix->interleaved ? matrix->interleaved + first_row * matrix->tiling.row_size
                                         : stored_row(matrix, first_row);
    if (matrix->interleaved)
        direct.rows = size_round_up(product.rows, ROW_UNIT);
    else
        direct.rows = matrix->tiling.tile_rows == 1 ? product.rows / ROW_UNIT * ROW_UNIT : 0;
    if (direct.rows > 0)
        matmul(&direct, multiplier);

    struct matmul_args rest = product;
    rest.out += direct.rows;
    multiply_staged(matrix, first_row + direct.rows, first_row + product.rows, rest, multiplier);
    if (matrix->bias)
        add_bias(matrix->bias + first_row, &product);
}

void matrix_read_row(const struct matrix *matrix, size_t row, uint8_t *scratch, float *out)
{
    const uint8_t *stored = stored_row(matrix, row);
    if (matrix->interleaved) {
        interleave_extract(&matrix->tiling, matrix->interleaved, row, scratch);
        stored = scratch;
    }
    quant_dequantize(matrix->tiling.format, stored, out, matrix->columns);
}
