#include "engine/model/matrix.h"

#include "kernels/blas.h"

enum unit_state { UNIT_MISSING, UNIT_COPYING, UNIT_COPIED };

const uint8_t *matrix_stored_row(const struct matrix *matrix, size_t row)
{
    if (!matrix->expert_rows)
        return matrix->stored + row * matrix->tiling.row_size;
    size_t expert = row / matrix->expert_rows;
    const uint8_t *first =
        matrix->slices ? matrix->slices[expert] : matrix->stored + expert * matrix->expert_stride;
    return first + row % matrix->expert_rows * matrix->tiling.row_size;
}

/* Experts that are stored apart are released one at a time. */
void matrix_release_rows(const struct matrix *matrix, size_t first, size_t end)
{
    size_t piece = matrix->slices ? matrix->expert_rows : matrix->rows;
    for (size_t next; first < end; first = next) {
        next = size_min(size_round_up(first + 1, piece), end);
        const uint8_t *from = matrix_stored_row(matrix, first);
        const uint8_t *last = matrix_stored_row(matrix, next - 1);
        model_file_release(matrix->file, from, (size_t)(last - from) + matrix->tiling.row_size);
    }
}

static bool is_copied(const struct matrix *matrix, size_t first, size_t end)
{
    for (size_t unit = first / ROW_UNIT; unit * ROW_UNIT < end; unit++) {
        if (atomic_load_explicit(&matrix->unit_states[unit], memory_order_acquire) != UNIT_COPIED)
            return false;
    }
    return true;
}

bool matrix_copy_rows(const struct matrix *matrix, size_t first, size_t end)
{
    if (is_copied(matrix, first, end))
        return true;
    for (size_t row = first; row < end; row += ROW_UNIT) {
        atomic_uchar *state = &matrix->unit_states[row / ROW_UNIT];
        unsigned char missing = UNIT_MISSING;
        if (!atomic_compare_exchange_strong(state, &missing, UNIT_COPYING))
            continue;
        interleave_unit(&matrix->tiling, matrix_stored_row(matrix, row),
                        size_min(matrix->rows - row, ROW_UNIT),
                        matrix->interleaved + row * matrix->tiling.row_size);
        atomic_store_explicit(state, UNIT_COPIED, memory_order_release);
    }
    matrix_release_rows(matrix, first, end);
    return is_copied(matrix, first, end);
}

/* Whether to read the interleaved copy. Rows that would need interleaving for this call anyway are
 * added to the copy now. */
static bool use_copy(const struct matrix *matrix, size_t first, size_t end)
{
    if (!matrix->interleaved)
        return false;
    return interleave_is_optional(matrix->tiling.format) ? is_copied(matrix, first, end)
                                                         : matrix_copy_rows(matrix, first, end);
}

static void matmul(const struct matmul_args *args, const struct matmul_context *context)
{
    if (context->blas_panel && args->tokens >= BLAS_TOKENS_MIN)
        blas_matmul(context->kernels, args, context->blas_panel);
    else
        context->kernels->matmul(args);
}

/* Interleaves rows on the fly: the last, partial unit of a mapped matrix, and rows whose copy is
 * too large to keep or is not ready. */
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

    bool copied = use_copy(matrix, first_row, first_row + args.rows);
    struct matmul_args direct = args;
    direct.weights = copied ? matrix->interleaved + first_row * matrix->tiling.row_size
                            : matrix_stored_row(matrix, first_row);
    direct.stored = !copied && interleave_is_optional(args.format);
    if (copied)
        direct.rows = size_round_up(args.rows, ROW_UNIT);
    else
        direct.rows = matrix->tiling.tile_rows == 1 || direct.stored
                          ? args.rows - args.rows % matrix_row_step(matrix)
                          : 0;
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
    if (matrix->interleaved && is_copied(matrix, row, row + 1)) {
        interleave_extract(&matrix->tiling, matrix->interleaved, row, scratch);
        stored = scratch;
    }
    quant_dequantize(matrix->tiling.format, stored, out, matrix->columns);
}
