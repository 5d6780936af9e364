#include "engine/model/model.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    NAME_SIZE = 64
};

/* Null, with the error set, unless the tensor is there with exactly this shape. */
static const struct tensor *require(const struct model *model, const char *name, size_t columns,
                                    size_t rows, struct error *error)
{
    const struct tensor *tensor = model_file_find(model->file, name);
    if (!tensor) {
        error_set(error, "the tensor %s is missing", name);
        return NULL;
    }
    if (tensor->dims[0] != columns || tensor->dims[1] != rows || tensor->dims[2] != 1 ||
        tensor->dims[3] != 1) {
        error_set(error, "the tensor %s is not %zu by %zu, as the model's settings say", name, rows,
                  columns);
        return NULL;
    }
    return tensor;
}

static bool load_vector(const struct model *model, const char *name, size_t count, float **vector,
                        struct error *error)
{
    const struct tensor *tensor = require(model, name, count, 1, error);
    if (!tensor)
        return false;
    *vector = malloc(count * sizeof **vector);
    if (!*vector)
        return FAIL_MEMORY(error);
    quant_dequantize(tensor->format, tensor->data, *vector, count);
    return true;
}

static bool load_optional_vector(const struct model *model, const char *name, size_t count,
                                 float **vector, struct error *error)
{
    return !model_file_find(model->file, name) || load_vector(model, name, count, vector, error);
}

static bool load_matrix(struct model *model, const char *stem, size_t columns, size_t rows,
                        struct matrix *matrix, struct error *error)
{
    char name[NAME_SIZE + sizeof ".weight"];
    snprintf(name, sizeof name, "%s.weight", stem);
    const struct tensor *tensor = require(model, name, columns, rows, error);
    if (!tensor)
        return false;
    *matrix = (struct matrix){
        .tiling = {tensor->format, interleave_tile_rows(model->kernels, tensor->format),
                   quant_size(tensor->format, columns)},
        .rows = rows,
        .columns = columns,
        .stored = tensor->data,
    };
    model->quantized |= !matrix_is_float(matrix);
    snprintf(name, sizeof name, "%s.bias", stem);
    return load_optional_vector(model, name, rows, &matrix->bias, error);
}

static bool load_layer(struct model *model, size_t index, struct error *error)
{
    const struct shape *shape = &model->shape;
    size_t q_width = shape->heads * shape->head_size;
    size_t kv_width = shape->kv_heads * shape->head_size;
    const struct {
        const char *name;
        size_t columns, rows;
    } matrices[LAYER_MATRICES] = {
        [MATRIX_Q] = {"attn_q", shape->width, q_width},
        [MATRIX_K] = {"attn_k", shape->width, kv_width},
        [MATRIX_V] = {"attn_v", shape->width, kv_width},
        [MATRIX_ATTN_OUT] = {"attn_output", q_width, shape->width},
        [MATRIX_GATE] = {"ffn_gate", shape->width, shape->ffn_width},
        [MATRIX_UP] = {"ffn_up", shape->width, shape->ffn_width},
        [MATRIX_DOWN] = {"ffn_down", shape->ffn_width, shape->width},
    };
    struct layer *layer = &model->layers[index];
    char name[NAME_SIZE];
    for (size_t i = 0; i < LAYER_MATRICES; i++) {
        snprintf(name, sizeof name, "blk.%zu.%s", index, matrices[i].name);
        if (!load_matrix(model, name, matrices[i].columns, matrices[i].rows, &layer->matrices[i],
                         error))
            return false;
    }
    snprintf(name, sizeof name, "blk.%zu.attn_norm.weight", index);
    if (!load_vector(model, name, shape->width, &layer->attention_norm, error))
        return false;
    snprintf(name, sizeof name, "blk.%zu.ffn_norm.weight", index);
    return load_vector(model, name, shape->width, &layer->ffn_norm, error);
}

static bool load_ends(struct model *model, struct error *error)
{
    struct shape *shape = &model->shape;
    const struct tensor *embedding = model_file_find(model->file, "token_embd.weight");
    if (!embedding || embedding->dims[1] == 0)
        return FAIL(error, "the file has no weights: the tensor token_embd.weight is missing");
    shape->vocabulary = embedding->dims[1];

    bool tied = !model_file_find(model->file, "output.weight");
    model->embedding = tied ? &model->output : &model->own_embedding;
    return (tied || load_matrix(model, "token_embd", shape->width, shape->vocabulary,
                                &model->own_embedding, error)) &&
           load_matrix(model, tied ? "token_embd" : "output", shape->width, shape->vocabulary,
                       &model->output, error) &&
           load_vector(model, "output_norm.weight", shape->width, &model->output_norm, error) &&
           load_optional_vector(model, "rope_freqs.weight", shape->rope_size / 2,
                                &model->rope_divisors, error);
}

static bool load_weights(struct model *model, struct error *error)
{
    if (!shape_read(model->file->metadata, &model->shape, error) || !load_ends(model, error))
        return false;
    model->layers = calloc(model->shape.layers, sizeof *model->layers);
    if (!model->layers)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < model->shape.layers; i++) {
        if (!load_layer(model, i, error))
            return false;
    }
    return true;
}

static struct model *load(const struct model_file *file, const struct kernels *kernels,
                          struct error *error)
{
    struct model *model = malloc(sizeof *model);
    if (!model) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    *model = (struct model){.kernels = kernels, .file = file, .rope_halves = file->is_checkpoint};
    if (load_weights(model, error))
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
        facts->token_bytes += matrix->rows * matrix->tiling.row_size;
    }
    model_destroy(model);
    return true;
}

void model_destroy(struct model *model)
{
    if (!model)
        return;
    for (size_t i = 0; model->layers && i < model->shape.layers; i++) {
        free(model->layers[i].attention_norm);
        free(model->layers[i].ffn_norm);
        for (size_t m = 0; m < LAYER_MATRICES; m++)
            free(model->layers[i].matrices[m].bias);
    }
    free(model->layers);
    free(model->output.bias);
    free(model->own_embedding.bias);
    free(model->output_norm);
    free(model->rope_divisors);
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
