/* Batched products of float weights through OpenBLAS, whose last bits vary with the CPU. */
#pragma once

#include "kernels/kernels.h"

enum {
    BLAS_PANEL = 256, /* rows and columns that are widened at a time */
};

/* Keeps each call on the thread that makes it. Call it once, before any product. */
void blas_prepare(void);

/* `panel` has room for BLAS_PANEL * BLAS_PANEL floats. */
void blas_multiply(const struct kernels *kernels, const struct product *product, float *panel);
