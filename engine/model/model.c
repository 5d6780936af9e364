#include "engine/model/model.h"

#include <stdlib.h>

#include "engine/model/weights.h"

static struct model *load(const struct model_file *file, const struct kernels *kernels,
                          struct error *error)
{
    struct model *model = malloc(sizeof *model);
    if (!model) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    *model = (struct model){.kernels = kernels, .file = file};
    if (shape_read(file->metadata, &model->shape, error) && weights_load(model, error))
        return model;
    model_destroy(model);
    return NULL;
}

struct model *model_load(const struct model_file *file, const struct kernels *kernels,
                         struct error *error)
{
    struct model *model = load(file, kernels, error);
    if (!model)
        error_prefix(error, "%s", file->path);
    return model;
}

bool model_check(const struct model_file *file, struct model_facts *facts, struct error *error)
{
    struct model *model = load(file, &kernels_portable, error);
    if (!model)
        return false;
    *facts = (struct model_facts){.shape = model->shape};
    for (size_t i = 0; i < model_matrix_count(model); i++) {
        const struct matrix *matrix = model_matrix(model, i);
        size_t rows =
            matrix->expert_rows ? matrix->expert_rows * model->shape.experts_used : matrix->rows;
        facts->token_bytes += rows * matrix->tiling.row_size;
    }
    model_destroy(model);
    return true;
}

void model_destroy(struct model *model)
{
    if (!model)
        return;
    for (size_t i = 0; model->layers && i < model->shape.layers; i++) {
        for (size_t n = 0; n < LAYER_NORMS; n++)
            free(model->layers[i].norms[n]);
        for (size_t m = 0; m < LAYER_MATRICES; m++)
            free(model->layers[i].matrices[m].bias);
    }
    free(model->layers);
    free(model->output.bias);
    free(model->output_norm);
    free(model->rope_divisors);
    free(model->long_rope_divisors);
    arena_release(&model->copies);
    free(model);
}

size_t model_matrix_count(const struct model *model)
{
    return model->shape.layers * LAYER_MATRICES + 1;
}

struct matrix *model_matrix(struct model *model, size_t index)
{
    if (index == model->shape.layers * LAYER_MATRICES)
        return &model->output;
    return &model->layers[index / LAYER_MATRICES].matrices[index % LAYER_MATRICES];
}
