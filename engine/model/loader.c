#include "engine/model/loader.h"

#include <stdio.h>
#include <stdlib.h>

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
    snprintf(loader->name, sizeof loader->name, "%s%s.%s", loader->prefix, stem, suffix);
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
    loader->used[tensor - loader->model->file->tensors] = true;
    return tensor;
}

bool loader_vector(struct loader *loader, const char *stem, const char *suffix, size_t count,
                   float **vector)
{
    const struct tensor *tensor =
        require(loader, stem, suffix, (struct matrix_size){count, .rows = 1});
    *vector = tensor ? loader_allocate(loader, count * sizeof **vector) : NULL;
    if (*vector)
        quant_dequantize(tensor->format, tensor->data, *vector, count);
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
        .stored = tensor->data,
        .slices = tensor->slices,
    };
    loader->model->quantized |= !matrix_is_float(matrix);
    return true;
}

static void add_to_list(struct loader *loader, struct matrix *matrix, size_t rows_used)
{
    *loader->tail = matrix;
    loader->tail = &matrix->next;
    loader->model->token_bytes += rows_used * matrix->tiling.row_size;
}

bool loader_matrix(struct loader *loader, const char *stem, struct matrix_size size,
                   struct matrix *matrix)
{
    if (!loader_table(loader, stem, size, matrix))
        return false;
    add_to_list(loader, matrix, size.rows * size_max(size.experts_used, 1));
    return size.experts > 0 || !loader_find(loader, stem, "bias") ||
           loader_vector(loader, stem, "bias", size.rows, &matrix->bias);
}

static bool load_fused(struct loader *loader, const struct matrix_group *group,
                       struct matrix *matrices)
{
    struct matrix_size size = {.columns = loader->model->shape.width};
    for (size_t i = 0; i < group->count; i++)
        size.rows += group->rows[i];
    struct matrix rest;
    if (!loader_table(loader, group->fused_stem, size, &rest))
        return false;
    for (size_t i = 0; i < group->count; i++) {
        rest.rows = group->rows[i];
        matrices[i] = rest;
        add_to_list(loader, &matrices[i], rest.rows);
        rest.stored += rest.rows * rest.tiling.row_size;
    }
    return true;
}

bool loader_group(struct loader *loader, const struct matrix_group *group, struct matrix *matrices)
{
    const struct shape *shape = &loader->model->shape;
    if (shape->architecture->fused && !loader_find(loader, group->stems[0], "weight"))
        return load_fused(loader, group, matrices);
    for (size_t i = 0; i < group->count; i++) {
        struct matrix_size size = {shape->width, .rows = group->rows[i]};
        if (!loader_matrix(loader, group->stems[i], size, &matrices[i]))
            return false;
    }
    return true;
}
