#include "kernels/blas.h"

#include <cblas.h>
#include <stdatomic.h>

#include "kernels/arithmetic.h"

/* Global, because OpenBLAS's buffers are shared by the whole process. */
static atomic_bool disabled;

void blas_set_enabled(bool enabled)
{
    disabled = !enabled;
}

bool blas_is_enabled(void)
{
    return !disabled;
}

void blas_prepare(void)
{
    openblas_set_num_threads(1);
}

void blas_matmul(const struct kernels *kernels, const struct matmul_args *args, float *panel)
{
    if (disabled) {
        kernels->matmul(args);
        return;
    }
    for (size_t row = 0; row < args->rows; row += BLAS_PANEL) {
        for (size_t column = 0; column < args->columns; column += BLAS_PANEL) {
            size_t rows = min_size(args->rows - row, BLAS_PANEL);
            size_t columns = min_size(args->columns - column, BLAS_PANEL);
            for (size_t r = 0; r < rows; r++) {
                size_t first = (row + r) * args->columns + column;
                kernels->widen(args->format->type, args->weights + quant_size(args->format, first),
                               columns, panel + r * columns);
            }
            cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)args->tokens, (int)rows,
                        (int)columns, 1, args->floats + column, (int)args->columns, panel,
                        (int)columns, column == 0 ? 0 : 1, args->out + row, (int)args->out_stride);
        }
    }
}
