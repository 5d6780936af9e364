#include "kernels/blas.h"

#include <cblas.h>
#include <stdatomic.h>

#include "kernels/arithmetic.h"

/* OpenBLAS's buffers belong to the process, and so this does too. */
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

void blas_matmul(const struct kernels *kernels, const struct matmul_args *product, float *panel)
{
    if (disabled) {
        kernels->matmul(product);
        return;
    }
    for (size_t row = 0; row < product->rows; row += BLAS_PANEL) {
        for (size_t column = 0; column < product->columns; column += BLAS_PANEL) {
            size_t rows = least(product->rows - row, BLAS_PANEL);
            size_t columns = least(product->columns - column, BLAS_PANEL);
            for (size_t r = 0; r < rows; r++) {
                size_t first = (row + r) * product->columns + column;
                kernels->widen(product->format->type,
                               product->weights + quant_size(product->format, first), columns,
                               panel + r * columns);
            }
            cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)product->tokens, (int)rows,
                        (int)columns, 1, product->floats + column, (int)product->columns, panel,
                        (int)columns, column == 0 ? 0 : 1, product->out + row,
                        (int)product->out_stride);
        }
    }
}
