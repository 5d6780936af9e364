/* A stored model, mapped into memory: a GGUF file or a safetensors checkpoint folder. Either way
 * the keys and tensor names are GGUF's. Opening checks the container, not the architecture. */
#pragma once

#include <sys/types.h>

#include "engine/base/mapping.h"
#include "engine/gguf/metadata.h"
#include "kernels/quant/quant.h"

enum { TENSOR_RANK_MAX = 4 };

/* An array of the ids that are never to be sampled. */
#define SUPPRESSED_TOKENS_KEY "tokenizer.ggml.suppress_tokens"

/* The layout of a checkpoint's stack of experts that is transposed or interleaved. */
struct tensor_strides {
    size_t steps[3]; /* in blocks, along each dimension */
    /* MXFP4's scales, one byte per block; the data then holds only nibbles. Null for floats. */
    const uint8_t *exponents;
};

struct tensor {
    const char *name;
    const struct quant_format *format;
    size_t rank;
    size_t dims[TENSOR_RANK_MAX]; /* dims[0] is the contiguous row; those past the rank are 1 */
    const uint8_t *data;          /* wholly inside the file; any alignment */
    size_t size;
    /* Both null if the data is in one piece, in GGUF's order. tensor_data.h reads any tensor. */
    const uint8_t *const *slices; /* where each of the dims[2] matrices begins */
    const struct tensor_strides *strides;
};

static inline size_t tensor_weights(const struct tensor *tensor)
{
    return tensor->dims[0] * tensor->dims[1] * tensor->dims[2] * tensor->dims[3];
}

/* A file that holds tensors. */
struct mapped_file {
    struct mapping mapping;
    dev_t device;
    ino_t inode;
};

/* The mappings and whatever else the tensors point into. Only the readers use it. */
struct model_storage {
    struct metadata metadata;
    struct mapped_file *sources;
    size_t source_count, source_capacity;
    size_t tensor_capacity;
    const struct tensor **by_name; /* sorted once every tensor is in */
    void **allocations;            /* tensor data that is computed at load */
    size_t allocation_count, allocation_capacity;
};

struct model_file {
    char *path;
    struct metadata *metadata;
    struct tensor *tensors;
    size_t tensor_count;
    /* A checkpoint's Q and K rows are in transformers' order, in which RoPE pairs the two halves of
     * a head, and so are its DeltaNet value heads. Conversion reorders them. */
    bool is_checkpoint;
    struct model_storage storage;
};

void model_file_close(struct model_file *file);

/* Null if there is no such tensor. */
const struct tensor *model_file_find(const struct model_file *file, const char *name);

/* Whether `path` leads to a file that holds some of the tensors. */
bool model_file_uses(const struct model_file *file, const char *path);

/* Drops the whole pages of a tensor's range from this process's resident memory. They stay
 * readable. Any thread may call it. */
void model_file_release(const struct model_file *file, const uint8_t *data, size_t size);

/* The rest is for the readers, which build a model file. */

#define DOWNLOAD_AGAIN "; download it again"

/* An empty model file, for a reader to fill. */
struct model_file *model_file_create(const char *path, struct error *error);

/* Builds the index by name, after all tensors are added. Fails if two have the same name. */
bool model_file_index_tensors(struct model_file *file, struct error *error);

/* Maps a file that is not empty, until the model file is closed. */
bool model_file_map(struct model_file *file, const char *path, struct mapping *mapping,
                    struct error *error);

/* Zeroed memory that lasts until the model file is closed. */
void *model_file_allocate(struct model_file *file, size_t count, size_t item_size,
                          struct error *error);

/* Adds a tensor that has only a copy of the name. The pointer is valid until the next call. */
struct tensor *model_file_add_tensor(struct model_file *file, struct span name,
                                     struct error *error);

/* Removes the tensors whose names start with the prefix. */
void model_file_drop_tensors(struct model_file *file, const char *prefix);

/* The arguments may point into the old name. */
PRINTF_LIKE(3)
bool tensor_rename(struct tensor *tensor, struct error *error, const char *format, ...);

/* Sets a tensor's dimensions and size; its format must already be set. `dims` is not read if the
 * rank is too large. */
bool tensor_set_shape(struct tensor *tensor, const uint64_t *dims, size_t rank,
                      struct error *error);

/* Always fails. The message says what the file is, if it is a kind that is often mistaken for a
 * model, and is `otherwise` if not. */
bool model_file_fail_wrong_kind(struct mapping file, const char *otherwise, struct error *error);

/* Fails for a file of `size` bytes that should have `expected`. */
bool model_file_fail_truncated(const char *tensor_name, uint64_t size, uint64_t expected,
                               struct error *error);

/* Larger than any file, yet sums of a few such sizes cannot overflow. */
#define STORED_SIZE_MAX (UINT64_C(1) << 56)
