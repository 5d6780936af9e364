/* Batched matmuls of float weights through OpenBLAS, whose last bits vary with the CPU. */
#pragma once

#include "kernels/kernels.h"

enum {
    BLAS_PANEL = 256, /* rows and columns that are widened at a time */
};

/* Keeps each call on the calling thread. Call it once, before any matmul. */
void blas_prepare(void);

/* The address space that must be free to use OpenBLAS, with a margin for the rest of the program.
 * It maps a buffer for each concurrent call, and retries forever if it cannot. */
static inline size_t blas_address_space(size_t threads)
{
    return threads * ((size_t)129 << 20) + ((size_t)1 << 30);
}

/* While it is disabled, blas_matmul uses the kernels instead. Any thread may call these. */
void blas_set_enabled(bool enabled);
bool blas_is_enabled(void);

/* `panel` has room for BLAS_PANEL * BLAS_PANEL floats. */
void blas_matmul(const struct kernels *kernels, const struct matmul_args *args, float *panel);
