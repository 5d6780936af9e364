/* What the readers use to build a model file: the memory behind it, and its list of tensors. */
#pragma once

#include <sys/types.h>

#include "engine/base/mapping.h"
#include "engine/gguf/model_file.h"

#define DOWNLOAD_AGAIN "; download it again"

/* A file that holds tensors. */
struct mapped_file {
    struct mapping mapping;
    dev_t device;
    ino_t inode;
};

struct model_storage {
    struct metadata metadata;
    struct mapped_file *sources;
    size_t source_count, source_capacity;
    size_t tensor_capacity;
    const struct tensor **by_name; /* sorted once every tensor is in */
    void **allocations; /* for what a checkpoint's tensors hold that is in none of its files */
    size_t allocation_count, allocation_capacity;
};

/* An empty model file, for a reader to fill. */
struct model_file *storage_create(const char *path, struct error *error);

/* Once every tensor is in. Fails if two have the same name. */
bool storage_index_tensors(struct model_file *file, struct error *error);

/* Maps a file that is not empty, until the model file is closed. */
bool storage_map(struct model_file *file, const char *path, struct mapping *mapping,
                 struct error *error);

/* Zeroed memory that lasts until the model file is closed. */
void *storage_allocate(struct model_file *file, size_t count, size_t item_size,
                       struct error *error);

/* Adds a tensor with a copy of the name and nothing else. The pointer lasts until the next call. */
struct tensor *storage_add_tensor(struct model_file *file, struct span name, struct error *error);

/* Sets a tensor's dimensions, and its size in the format that it already has. `dims` is read only
 * if the rank is possible. */
bool tensor_set_shape(struct tensor *tensor, const uint64_t *dims, size_t rank,
                      struct error *error);

/* Fails for a file of the wrong kind: with what it is, if people mistake such files for models. */
bool storage_fail_foreign(struct mapping file, const char *otherwise, struct error *error);

/* Fails for a file of `size` bytes that should have `expected`. */
bool storage_fail_truncated(const char *tensor_name, uint64_t size, uint64_t expected,
                            struct error *error);

/* Larger than any file, yet sums of a few such sizes cannot overflow. */
#define STORED_SIZE_MAX (UINT64_C(1) << 56)
