#include "engine/gguf/model_file.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/gguf/gguf.h"
#include "engine/gguf/storage.h"
#include "engine/import/hf_model.h"
#include "engine/import/recipe.h"

static int compare_names(const void *left, const void *right)
{
    const struct tensor *const *a = left, *const *b = right;
    return strcmp((*a)->name, (*b)->name);
}

static bool index_tensors(struct model_file *file, struct error *error)
{
    const struct tensor **sorted = calloc(file->tensor_count + 1, sizeof(const struct tensor *));
    if (!sorted)
        return FAIL_MEMORY(error);
    file->storage->by_name = sorted;
    for (size_t i = 0; i < file->tensor_count; i++)
        sorted[i] = &file->tensors[i];
    qsort(sorted, file->tensor_count, sizeof(const struct tensor *), compare_names);
    for (size_t i = 1; i < file->tensor_count; i++)
        if (compare_names(&sorted[i - 1], &sorted[i]) == 0)
            return FAIL(error, "%s: the model holds tensor %s twice", file->path, sorted[i]->name);
    return true;
}

static struct model_file *create(const char *path, struct error *error)
{
    struct model_file *file = calloc(1, sizeof *file);
    if (file) {
        file->path = strdup(path);
        file->storage = calloc(1, sizeof *file->storage);
    }
    if (!file || !file->path || !file->storage) {
        error_set(error, "out of memory");
        model_file_close(file);
        return NULL;
    }
    file->metadata = &file->storage->metadata;
    return file;
}

struct model_file *model_file_open(const char *path, struct error *error)
{
    struct model_file *file = create(path, error);
    if (!file)
        return NULL;
    struct stat status;
    file->is_checkpoint = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    if ((file->is_checkpoint ? hf_read : gguf_read)(file, error) && index_tensors(file, error))
        return file;
    model_file_close(file);
    return NULL;
}

struct model_file *model_file_open_head(struct span head, bool *is_short, struct error *error)
{
    *is_short = false;
    struct model_file *file = create("", error);
    if (file && gguf_read_head(file, head, is_short, error) && index_tensors(file, error))
        return file;
    model_file_close(file);
    return NULL;
}

void model_file_close(struct model_file *file)
{
    if (!file)
        return;
    struct model_storage *storage = file->storage;
    if (storage) {
        for (size_t i = 0; i < storage->source_count; i++)
            mapping_close(&storage->sources[i].mapping);
        metadata_free(&storage->metadata);
        free(storage->sources);
        free(storage->by_name);
        for (size_t i = 0; i < storage->allocation_count; i++)
            free(storage->allocations[i]);
        free(storage->allocations);
        free(storage);
    }
    for (size_t i = 0; i < file->tensor_count; i++)
        free((char *)file->tensors[i].name);
    free(file->tensors);
    free(file->path);
    free(file);
}

const struct tensor *model_file_find(const struct model_file *file, const char *name)
{
    const struct tensor *wanted = &(struct tensor){.name = name};
    const struct tensor **found = bsearch(&wanted, file->storage->by_name, file->tensor_count,
                                          sizeof(const struct tensor *), compare_names);
    return found ? *found : NULL;
}

bool model_file_uses(const struct model_file *file, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    for (size_t i = 0; i < file->storage->source_count; i++) {
        const struct source *source = &file->storage->sources[i];
        if (source->device == status.st_dev && source->inode == status.st_ino)
            return true;
    }
    return false;
}

void model_file_release(const struct model_file *file, const uint8_t *data, size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    /* Only mapped files: the same advice would erase a tensor on the heap. */
    for (size_t i = 0; i < file->storage->source_count; i++) {
        struct mapping mapping = file->storage->sources[i].mapping;
        size_t offset = (uintptr_t)data - (uintptr_t)mapping.data;
        if (offset >= mapping.size)
            continue;
        size_t start = size_round_up(offset, page);
        size_t end = size_min(offset + size, mapping.size) / page * page;
        if (start < end)
            madvise((void *)(mapping.data + start), end - start, MADV_DONTNEED);
    }
}

const char *model_file_format_name(const struct model_file *file)
{
    size_t weights[QUANT_TYPE_LIMIT] = {0};
    enum quant_type commonest = QUANT_F32;
    for (size_t i = 0; i < file->tensor_count; i++) {
        enum quant_type type = file->tensors[i].format->type;
        weights[type] += tensor_weights(&file->tensors[i]);
        commonest = weights[type] > weights[commonest] ? type : commonest;
    }
    if (file->tensor_count == 0)
        return "no weights";
    uint32_t file_type = UINT32_MAX;
    struct error ignored; /* the key is only a label */
    metadata_get_u32(file->metadata, "general.file_type", &file_type, &ignored);
    const char *name = recipe_name_of(file_type);
    return name ? name : quant_type_name(commonest);
}
