/* Reads a tensor's weights in GGUF's order, whatever their layout in a checkpoint. Offsets and
 * counts are in weights, and must be multiples of the block length. Reading is thread-safe. */
#pragma once

#include "engine/gguf/model_file.h"

/* Copies the blocks without dequantizing them. */
void tensor_read_blocks(const struct tensor *tensor, size_t first, size_t count, uint8_t *bytes);

void tensor_read(const struct tensor *tensor, size_t first, size_t count, float *values);

/* Calls model_file_release for the first `count` weights. */
void tensor_release(const struct model_file *file, const struct tensor *tensor, size_t count);

/* Replaces a small tensor's data by floats that the file owns, for the caller to change. */
float *tensor_to_floats(struct model_file *file, struct tensor *tensor, struct error *error);

/* Adds one to each weight of a norm that was stored as an offset from one. */
bool tensor_add_one(struct model_file *file, struct tensor *norm, struct error *error);
