/* The portable kernels that have a file of their own. They are the definition of every result. */
#pragma once

#include "kernels/kernels.h"

void portable_quantize(const float *x, size_t count, struct activation_group *groups,
                       size_t stride);
void portable_matmul(const struct matmul_args *args);
void portable_widen(enum quant_type type, const uint8_t *bytes, size_t count, float *out);
void portable_attend(const struct attention_chunk *chunk);
