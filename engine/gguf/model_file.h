/* A stored model, mapped into memory: a GGUF file or a safetensors checkpoint folder. Either way
 * the keys and the tensors' names are GGUF's. Opening checks the container, not the architecture.
 */
#pragma once

#include "engine/gguf/metadata.h"
#include "kernels/quant/quant.h"

enum {
    TENSOR_RANK_MAX = 4
};

struct tensor {
    const char *name;
    const struct quant_format *format;
    size_t rank;
    size_t dims[TENSOR_RANK_MAX]; /* dims[0] is the contiguous row; those past the rank are 1 */
    const uint8_t *data;          /* wholly inside the file; any alignment */
    size_t size;
    /* Null if the data is in one piece. A checkpoint keeps its experts apart, as floats: then this
     * is where each of the dims[2] matrices begins. */
    const uint8_t *const *slices;
};

static inline size_t tensor_weights(const struct tensor *tensor)
{
    return tensor->dims[0] * tensor->dims[1] * tensor->dims[2] * tensor->dims[3];
}

struct model_file {
    char *path;
    struct metadata *metadata;
    struct tensor *tensors;
    size_t tensor_count;
    /* A checkpoint's Q and K rows are in transformers' order, in which RoPE pairs the two halves of
     * a head. Conversion reorders them. */
    bool is_checkpoint;
    struct model_storage *storage; /* the mappings and whatever else the tensors point into */
};

void model_file_close(struct model_file *file);

/* Null if there is no such tensor. */
const struct tensor *model_file_find(const struct model_file *file, const char *name);

/* Whether `path` leads to a file that holds some of the tensors. */
bool model_file_uses(const struct model_file *file, const char *path);

/* Drops the whole pages of a tensor's range from this process's resident memory. They stay
 * readable. Any thread may call it. */
void model_file_release(const struct model_file *file, const uint8_t *data, size_t size);
