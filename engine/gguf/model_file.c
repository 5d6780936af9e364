#include "engine/gguf/model_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/text.h"

static int compare_names(const void *left, const void *right)
{
    const struct tensor *const *a = left, *const *b = right;
    return strcmp((*a)->name, (*b)->name);
}

bool model_file_index_tensors(struct model_file *file, struct error *error)
{
    const struct tensor **sorted = calloc(file->tensor_count + 1, sizeof(const struct tensor *));
    if (!sorted)
        return FAIL_MEMORY(error);
    file->storage.by_name = sorted;
    for (size_t i = 0; i < file->tensor_count; i++)
        sorted[i] = &file->tensors[i];
    qsort(sorted, file->tensor_count, sizeof(const struct tensor *), compare_names);
    for (size_t i = 1; i < file->tensor_count; i++)
        if (compare_names(&sorted[i - 1], &sorted[i]) == 0)
            return FAIL(error, "%s: the model holds tensor %s twice", file->path, sorted[i]->name);
    return true;
}

struct model_file *model_file_create(const char *path, struct error *error)
{
    struct model_file *file = calloc(1, sizeof *file);
    if (!file)
        return FAIL_NULL_MEMORY(error);
    file->metadata = &file->storage.metadata;
    file->path = strdup(path);
    /* Never null, so that a loop may take the end of an empty list. */
    file->tensors = array_reserve(NULL, &file->storage.tensor_capacity, 1, sizeof *file->tensors);
    if (file->path && file->tensors)
        return file;
    model_file_close(file);
    return FAIL_NULL_MEMORY(error);
}

void model_file_close(struct model_file *file)
{
    if (!file)
        return;
    struct model_storage *storage = &file->storage;
    for (size_t i = 0; i < storage->source_count; i++)
        mapping_close(&storage->sources[i].mapping);
    metadata_free(&storage->metadata);
    free(storage->sources);
    free(storage->by_name);
    for (size_t i = 0; i < storage->allocation_count; i++)
        free(storage->allocations[i]);
    free(storage->allocations);
    for (size_t i = 0; i < file->tensor_count; i++)
        free((char *)file->tensors[i].name);
    free(file->tensors);
    free(file->path);
    free(file);
}

const struct tensor *model_file_find(const struct model_file *file, const char *name)
{
    const struct tensor *wanted = &(struct tensor){.name = name};
    const struct tensor **found = bsearch(&wanted, file->storage.by_name, file->tensor_count,
                                          sizeof(const struct tensor *), compare_names);
    return found ? *found : NULL;
}

bool model_file_uses(const struct model_file *file, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    for (size_t i = 0; i < file->storage.source_count; i++) {
        const struct mapped_file *source = &file->storage.sources[i];
        if (source->device == status.st_dev && source->inode == status.st_ino)
            return true;
    }
    return false;
}

void model_file_release(const struct model_file *file, const uint8_t *data, size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    /* Only mapped files: MADV_DONTNEED would zero a tensor on the heap. */
    for (size_t i = 0; i < file->storage.source_count; i++) {
        struct mapping mapping = file->storage.sources[i].mapping;
        size_t offset = (uintptr_t)data - (uintptr_t)mapping.data;
        if (offset >= mapping.size)
            continue;
        size_t start = size_round_up(offset, page);
        size_t end = size_min(offset + size, mapping.size) / page * page;
        if (start < end)
            madvise((void *)(mapping.data + start), end - start, MADV_DONTNEED);
    }
}

bool model_file_map(struct model_file *file, const char *path, struct mapping *mapping,
                    struct error *error)
{
    struct model_storage *storage = &file->storage;
    struct mapped_file *sources = array_reserve(storage->sources, &storage->source_capacity,
                                                storage->source_count + 1, sizeof *sources);
    if (!sources)
        return FAIL_MEMORY(error);
    storage->sources = sources;
    struct stat status;
    if (stat(path, &status) != 0)
        return FAIL(error, "%s: %s", path, strerror(errno));
    if (!mapping_open(path, mapping, error))
        return false;
    sources[storage->source_count++] = (struct mapped_file){*mapping, status.st_dev, status.st_ino};
    return mapping->size > 0 || FAIL(error, "%s: the file is empty" DOWNLOAD_AGAIN, path);
}

void *model_file_allocate(struct model_file *file, size_t count, size_t item_size,
                          struct error *error)
{
    struct model_storage *storage = &file->storage;
    void **allocations = array_reserve(storage->allocations, &storage->allocation_capacity,
                                       storage->allocation_count + 1, sizeof *allocations);
    if (allocations) {
        storage->allocations = allocations;
        allocations[storage->allocation_count] = calloc(count, item_size);
        if (allocations[storage->allocation_count])
            return allocations[storage->allocation_count++];
    }
    return FAIL_NULL_MEMORY(error);
}

struct tensor *model_file_add_tensor(struct model_file *file, struct span name, struct error *error)
{
    struct tensor *tensors = array_reserve(file->tensors, &file->storage.tensor_capacity,
                                           file->tensor_count + 1, sizeof *tensors);
    if (tensors) {
        file->tensors = tensors;
        tensors[file->tensor_count] = (struct tensor){.name = strndup(name.data, name.size)};
        if (tensors[file->tensor_count].name)
            return &tensors[file->tensor_count++];
    }
    return FAIL_NULL_MEMORY(error);
}

void model_file_drop_tensors(struct model_file *file, const char *prefix)
{
    size_t kept = 0;
    for (size_t i = 0; i < file->tensor_count; i++) {
        if (text_after(file->tensors[i].name, prefix))
            free((char *)file->tensors[i].name);
        else
            file->tensors[kept++] = file->tensors[i];
    }
    file->tensor_count = kept;
}

bool tensor_rename(struct tensor *tensor, struct error *error, const char *format, ...)
{
    char *name;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&name, format, arguments);
    va_end(arguments);
    if (length < 0)
        return FAIL_MEMORY(error);
    free((char *)tensor->name);
    tensor->name = name;
    return true;
}

bool tensor_set_shape(struct tensor *tensor, const uint64_t *dims, size_t rank, struct error *error)
{
    if (rank > TENSOR_RANK_MAX)
        return FAIL(error, "tensor %s has %zu dimensions; the limit is %d", tensor->name, rank,
                    TENSOR_RANK_MAX);
    uint64_t count = 1;
    for (size_t i = 0; i < TENSOR_RANK_MAX; i++) {
        uint64_t dim = i < rank ? dims[i] : 1;
        if (dim == 0 || dim > STORED_SIZE_MAX / count)
            return FAIL(error, "tensor %s has an impossible dimension, %" PRIu64 DOWNLOAD_AGAIN,
                        tensor->name, dim);
        tensor->dims[i] = dim;
        count *= dim;
    }
    if (tensor->dims[0] % tensor->format->block_length != 0)
        return FAIL(error, "tensor %s has rows of %zu, which are not whole %s blocks of %zu",
                    tensor->name, tensor->dims[0], tensor->format->name,
                    tensor->format->block_length);
    tensor->rank = rank;
    tensor->size = quant_size(tensor->format, count);
    return true;
}

bool model_file_fail_wrong_kind(struct mapping file, const char *otherwise, struct error *error)
{
    static const struct {
        size_t offset;
        const char *signature, *message;
    } kinds[] = {
        {0, "version https://git-lfs",
         "this is a Git LFS pointer, not the model; run git lfs pull"},
        {0, "<!", "this is a web page, not a model; download the file itself"},
        {0, "<html", "this is a web page, not a model; download the file itself"},
        {0, "PK\3\4", "this is a zip archive or PyTorch file; vitro reads GGUF and safetensors"},
        {0, "lmgg", "this is the old GGML format; download a GGUF file"},
        {0, "tjgg", "this is the old GGML format; download a GGUF file"},
        {0, "algg", "this is a LoRA adapter in the old GGML format, not a model"},
        {8, "{\"",
         "this is one file of a checkpoint; name the folder that holds it and config.json"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        size_t size = strlen(kinds[i].signature);
        if (file.size >= kinds[i].offset + size &&
            memcmp(file.data + kinds[i].offset, kinds[i].signature, size) == 0)
            return FAIL(error, "%s", kinds[i].message);
    }
    return FAIL(error, "%s", otherwise);
}

bool model_file_fail_truncated(const char *tensor_name, uint64_t size, uint64_t expected,
                               struct error *error)
{
    return FAIL(error, "the file ends inside tensor %s (%s short of %s)" DOWNLOAD_AGAIN,
                tensor_name, text_of_size(expected - size).text, text_of_size(expected).text);
}
