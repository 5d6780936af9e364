#include "engine/model/loader.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/gguf/tensor_data.h"

void *loader_allocate(struct loader *loader, size_t size)
{
    struct model_allocation *allocation = calloc(1, sizeof *allocation + size);
    if (!allocation)
        return FAIL_NULL_MEMORY(loader->error);
    allocation->next = loader->model->allocations;
    loader->model->allocations = allocation;
    return allocation->bytes;
}

const struct tensor *loader_find(struct loader *loader, const char *stem, const char *suffix)
{
    snprintf(loader->name, sizeof loader->name, "%s%s%s%s", loader->prefix, stem,
             *suffix ? "." : "", suffix);
    return model_file_find(loader->model->file, loader->name);
}

/* Null, with the error set, unless the tensor exists and has exactly this size. */
static const struct tensor *require(struct loader *loader, const char *stem, const char *suffix,
                                    struct matrix_size size)
{
    const struct tensor *tensor = loader_find(loader, stem, suffix);
    if (!tensor)
        return FAIL_NULL(loader->error, "the tensor %s is missing", loader->name);
    if (tensor->dims[0] != size.columns || tensor->dims[1] != size.rows ||
        tensor->dims[2] != size_max(size.experts, 1) || tensor->dims[3] != 1)
        return FAIL_NULL(
            loader->error, "the tensor %s is not %zu by %zu%s, as the model's settings say",
            loader->name, size.rows, size.columns, size.experts ? " for each expert" : "");
    bool *used = &loader->used[tensor - loader->model->file->tensors];
    loader->model->weight_bytes += *used ? 0 : tensor->size;
    *used = true;
    return tensor;
}

void loader_ignore(struct loader *loader, const char *stem)
{
    const struct tensor *tensor = loader_find(loader, stem, "weight");
    if (tensor)
        loader->used[tensor - loader->model->file->tensors] = true;
}

bool loader_floats(struct loader *loader, const char *stem, const char *suffix,
                   struct matrix_size size, float **floats)
{
    const struct tensor *tensor = require(loader, stem, suffix, size);
    size_t count = size.columns * size.rows;
    *floats = tensor ? loader_allocate(loader, count * sizeof **floats) : NULL;
    if (!*floats)
        return false;
    tensor_read(tensor, 0, count, *floats);
    /* A gate or a softmax would turn NaN into a plausible number, so check for it here. */
    for (size_t i = 0; i < count; i++) {
        if (isnan((*floats)[i]))
            return FAIL(loader->error, "the tensor %s holds NaN, so the file is damaged",
                        loader->name);
    }
    return true;
}

bool loader_vector(struct loader *loader, const char *stem, const char *suffix, size_t count,
                   float **vector)
{
    return loader_floats(loader, stem, suffix, (struct matrix_size){count, .rows = 1}, vector);
}

bool loader_optional_vector(struct loader *loader, const char *stem, const char *suffix,
                            size_t count, float **vector)
{
    return !loader_find(loader, stem, suffix) || loader_vector(loader, stem, suffix, count, vector);
}

bool loader_constant(struct loader *loader, float value, size_t count, float **vector)
{
    *vector = loader_allocate(loader, count * sizeof **vector);
    for (size_t i = 0; *vector && i < count; i++)
        (*vector)[i] = value;
    return *vector != NULL;
}

bool loader_table(struct loader *loader, const char *stem, struct matrix_size size,
                  struct matrix *matrix)
{
    const struct tensor *tensor = require(loader, stem, "weight", size);
    if (!tensor)
        return false;
    *matrix = (struct matrix){
        .tiling = {tensor->format, interleave_tile_rows(loader->model->kernels, tensor->format),
                   quant_size(tensor->format, size.columns)},
        .rows = size.rows * tensor->dims[2],
        .columns = size.columns,
        .expert_rows = size.experts ? size.rows : 0,
        .file = loader->model->file,
        .stored = tensor->data,
        .expert_stride = size.rows * quant_size(tensor->format, size.columns),
        .slices = tensor->slices,
    };
    loader->model->quantized |= !matrix_is_float(matrix);
    loader->model->needs_conversion |= tensor->strides != NULL;
    return true;
}

static void add_to_list(struct loader *loader, struct matrix *matrix, struct matrix_size size)
{
    *loader->tail = matrix;
    loader->tail = &matrix->next;
    loader->model->token_bytes +=
        size.rows * size_max(size.experts_used, 1) * matrix->tiling.row_size;
}

bool loader_matrix(struct loader *loader, const char *stem, struct matrix_size size,
                   struct matrix *matrix)
{
    if (!loader_table(loader, stem, size, matrix))
        return false;
    add_to_list(loader, matrix, size);
    const struct matrix_size bias = {size.rows, .rows = size_max(size.experts, 1)};
    return !loader_find(loader, stem, "bias") ||
           loader_floats(loader, stem, "bias", bias, &matrix->bias);
}

void loader_part(struct loader *loader, const struct matrix *whole, size_t first_row,
                 struct matrix_size size, struct matrix *matrix)
{
    *matrix = *whole;
    matrix->stored += first_row * whole->tiling.row_size;
    matrix->rows = size.rows * size_max(size.experts, 1);
    matrix->expert_rows = size.experts ? size.rows : 0;
    add_to_list(loader, matrix, size);
}

static struct matrix_size size_in_group(const struct loader *loader,
                                        const struct matrix_group *group, size_t rows)
{
    return (struct matrix_size){loader->model->shape.width, rows, group->experts,
                                group->experts_used};
}

static bool load_fused(struct loader *loader, const struct matrix_group *group,
                       struct matrix *matrices)
{
    size_t rows = 0;
    for (size_t i = 0; i < group->count; i++)
        rows += group->rows[i];
    struct matrix whole;
    if (!loader_table(loader, group->fused_stem, size_in_group(loader, group, rows), &whole))
        return false;
    for (size_t i = 0, first = 0; i < group->count; first += group->rows[i++])
        loader_part(loader, &whole, first, size_in_group(loader, group, group->rows[i]),
                    &matrices[i]);
    return true;
}

static bool is_fused(struct loader *loader, const struct matrix_group *group)
{
    if (loader_find(loader, group->stems[0], "weight"))
        return false;
    return group->experts ? loader_find(loader, group->fused_stem, "weight") != NULL
                          : loader->model->shape.architecture->fused;
}

bool loader_group(struct loader *loader, const struct matrix_group *group, struct matrix *matrices)
{
    if (is_fused(loader, group))
        return load_fused(loader, group, matrices);
    for (size_t i = 0; i < group->count; i++) {
        if (!loader_matrix(loader, group->stems[i], size_in_group(loader, group, group->rows[i]),
                           &matrices[i]))
            return false;
    }
    return true;
}
