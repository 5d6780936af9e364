/* A matrix of weights, in the model's file or in a copy that is interleaved for the kernels. */
#pragma once

#include <stdatomic.h>

#include "engine/base/common.h"
#include "engine/gguf/model_file.h"
#include "kernels/interleave.h"

enum { BLAS_TOKENS_MIN = 8 };

struct matrix {
    struct tiling tiling;
    size_t rows;
    size_t columns;
    size_t expert_rows; /* per expert in a stack of experts; otherwise zero */
    const struct model_file *file;
    const uint8_t *stored;
    size_t expert_stride;         /* in bytes, from one stored expert to the next */
    const uint8_t *const *slices; /* a stack's experts if they are stored apart; or null */
    uint8_t *interleaved;         /* null if there is no copy; else padded to whole units */
    atomic_uchar *unit_states;    /* [unit]: whether it has been copied yet */
    float *bias;                  /* null if there is none */
    struct matrix *next;          /* in the model's list */
};

/* One worker's kernels and buffers. */
struct matmul_context {
    const struct kernels *kernels;
    uint8_t *unit;     /* room for ROW_UNIT rows of any matrix */
    float *blas_panel; /* null where results must be exact */
};

static inline bool matrix_is_float(const struct matrix *matrix)
{
    return quant_is_float(matrix->tiling.format);
}

/* matrix_matmul takes multiples of this many rows. Floats need no whole unit, unless the last one
 * has to be padded. */
static inline size_t matrix_row_step(const struct matrix *matrix)
{
    return matrix_is_float(matrix) && matrix->rows % ROW_UNIT == 0 ? FLOAT_ROW_UNIT : ROW_UNIT;
}

static inline uint64_t matrix_format_bit(const struct matrix *matrix)
{
    return (uint64_t)1 << matrix->tiling.format->type;
}

const uint8_t *matrix_stored_row(const struct matrix *matrix, size_t row);

/* Interleaves those of rows [first, end) that the copy lacks, and releases their file pages.
 * Thread-safe. False if another thread is still copying some of them. */
bool matrix_copy_rows(const struct matrix *matrix, size_t first, size_t end);

/* Releases the file pages of rows [first, end). They are read again if they are needed. */
void matrix_release_rows(const struct matrix *matrix, size_t first, size_t end);

/* Multiplies `args.rows` rows from `first_row`, a multiple of matrix_row_step. In a stack they
 * belong to one expert. Sets the weights in `args`. Each output row needs room for whole units. */
void matrix_matmul(const struct matrix *matrix, size_t first_row, struct matmul_args args,
                   const struct matmul_context *context);

/* One row as floats. `scratch` has room for its stored form. */
void matrix_read_row(const struct matrix *matrix, size_t row, uint8_t *scratch, float *out);
