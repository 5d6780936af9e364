#include "engine/model/weights.h"

#include <stdio.h>
#include <stdlib.h>

struct loader {
    struct model *model;
    bool *used;      /* [tensor of the file] */
    char prefix[32]; /* of the names in the current layer */
    char name[96];   /* of the latest tensor */
    struct error *error;
};

/* What a tensor must measure. With no experts it is one matrix, not a stack. */
struct extent {
    size_t columns, rows, experts;
};

static const struct tensor *find(struct loader *loader, const char *stem, const char *suffix)
{
    snprintf(loader->name, sizeof loader->name, "%s%s.%s", loader->prefix, stem, suffix);
    return model_file_find(loader->model->file, loader->name);
}

/* Null, with the error set, unless the tensor is there with exactly this extent. */
static const struct tensor *require(struct loader *loader, const char *stem, const char *suffix,
                                    struct extent extent)
{
    const struct tensor *tensor = find(loader, stem, suffix);
    if (!tensor) {
        error_set(loader->error, "the tensor %s is missing", loader->name);
        return NULL;
    }
    if (tensor->dims[0] != extent.columns || tensor->dims[1] != extent.rows ||
        tensor->dims[2] != size_max(extent.experts, 1) || tensor->dims[3] != 1) {
        error_set(loader->error, "the tensor %s is not %zu by %zu%s, as the model's settings say",
                  loader->name, extent.rows, extent.columns,
                  extent.experts ? " for each expert" : "");
        return NULL;
    }
    loader->used[tensor - loader->model->file->tensors] = true;
    return tensor;
}

static bool load_vector(struct loader *loader, const char *stem, const char *suffix, size_t count,
                        float **vector)
{
    const struct tensor *tensor = require(loader, stem, suffix, (struct extent){count, 1, 0});
    if (!tensor)
        return false;
    *vector = malloc(count * sizeof **vector);
    if (!*vector)
        return FAIL_MEMORY(loader->error);
    quant_dequantize(tensor->format, tensor->data, *vector, count);
    return true;
}

static bool load_unbiased(struct loader *loader, const char *stem, struct extent extent,
                          struct matrix *matrix)
{
    const struct tensor *tensor = require(loader, stem, "weight", extent);
    if (!tensor)
        return false;
    *matrix = (struct matrix){
        .tiling = {tensor->format, interleave_tile_rows(loader->model->kernels, tensor->format),
                   quant_size(tensor->format, extent.columns)},
        .rows = extent.rows * tensor->dims[2],
        .columns = extent.columns,
        .expert_rows = extent.experts ? extent.rows : 0,
        .stored = tensor->data,
        .slices = tensor->slices,
    };
    loader->model->quantized |= !matrix_is_float(matrix);
    return true;
}

static bool load_matrix(struct loader *loader, const char *stem, struct extent extent,
                        struct matrix *matrix)
{
    return load_unbiased(loader, stem, extent, matrix) &&
           (!find(loader, stem, "bias") ||
            load_vector(loader, stem, "bias", extent.rows, &matrix->bias));
}

/* Matrices that take the same input, and that some architectures keep in one tensor. */
struct family {
    const char *fused_stem;
    size_t count;
    const char *stems[3];
    size_t rows[3];
};

static bool load_fused(struct loader *loader, const struct family *family, struct matrix *matrices)
{
    struct extent extent = {.columns = loader->model->shape.width};
    for (size_t i = 0; i < family->count; i++)
        extent.rows += family->rows[i];
    struct matrix rest;
    if (!load_unbiased(loader, family->fused_stem, extent, &rest))
        return false;
    for (size_t i = 0; i < family->count; i++) {
        rest.rows = family->rows[i];
        matrices[i] = rest;
        rest.stored += rest.rows * rest.tiling.row_size;
    }
    return true;
}

static bool load_family(struct loader *loader, const struct family *family, struct matrix *matrices)
{
    const struct shape *shape = &loader->model->shape;
    if (shape->architecture->fused && !find(loader, family->stems[0], "weight"))
        return load_fused(loader, family, matrices);
    for (size_t i = 0; i < family->count; i++) {
        struct extent extent = {shape->width, family->rows[i], 0};
        if (!load_matrix(loader, family->stems[i], extent, &matrices[i]))
            return false;
    }
    return true;
}

static bool load_attention(struct loader *loader, struct matrix *matrices)
{
    const struct shape *shape = &loader->model->shape;
    size_t q_width = shape->heads * shape->head_size;
    size_t kv_width = shape->kv_heads * shape->head_size;
    const struct family qkv = {
        "attn_qkv", 3, {"attn_q", "attn_k", "attn_v"}, {q_width, kv_width, kv_width}};
    return load_family(loader, &qkv, &matrices[MATRIX_Q]) &&
           load_matrix(loader, "attn_output", (struct extent){q_width, shape->width, 0},
                       &matrices[MATRIX_ATTN_OUT]);
}

static bool load_ffn(struct loader *loader, struct matrix *matrices)
{
    const struct shape *shape = &loader->model->shape;
    const struct family gate_up = {
        "ffn_up", 2, {"ffn_gate", "ffn_up"}, {shape->ffn_width, shape->ffn_width}};
    return load_family(loader, &gate_up, &matrices[MATRIX_GATE]) &&
           load_matrix(loader, "ffn_down", (struct extent){shape->ffn_width, shape->width, 0},
                       &matrices[MATRIX_DOWN]);
}

static bool load_experts(struct loader *loader, struct matrix *matrices)
{
    const struct shape *shape = &loader->model->shape;
    const struct extent router = {shape->width, shape->experts, 0};
    const struct extent in = {shape->width, shape->expert_width, shape->experts};
    const struct extent out = {shape->expert_width, shape->width, shape->experts};
    return load_matrix(loader, "ffn_gate_inp", router, &matrices[MATRIX_ROUTER]) &&
           load_unbiased(loader, "ffn_gate_exps", in, &matrices[MATRIX_GATE]) &&
           load_unbiased(loader, "ffn_up_exps", in, &matrices[MATRIX_UP]) &&
           load_unbiased(loader, "ffn_down_exps", out, &matrices[MATRIX_DOWN]);
}

static bool load_norms(struct loader *loader, float **norms)
{
    const struct shape *shape = &loader->model->shape;
    size_t head = shape->architecture->head_norms ? shape->head_size : 0;
    size_t branch = shape->architecture->branch_norms ? shape->width : 0;
    const struct {
        const char *stem;
        size_t count;
    } kinds[LAYER_NORMS] = {
        [NORM_ATTENTION] = {"attn_norm", shape->width},
        [NORM_Q] = {"attn_q_norm", head},
        [NORM_K] = {"attn_k_norm", head},
        [NORM_AFTER_ATTENTION] = {"post_attention_norm", branch},
        [NORM_FFN] = {"ffn_norm", shape->width},
        [NORM_AFTER_FFN] = {"post_ffw_norm", branch},
    };
    for (size_t i = 0; i < LAYER_NORMS; i++) {
        if (kinds[i].count > 0 &&
            !load_vector(loader, kinds[i].stem, "weight", kinds[i].count, &norms[i]))
            return false;
    }
    return true;
}

static enum rope_kind rope_of(const struct shape *shape, size_t layer)
{
    if (period_includes(shape->architecture->ropeless_period, layer))
        return ROPE_NONE;
    return shape->windowed[layer] && shape->architecture->local_rope ? ROPE_LOCAL : ROPE_GLOBAL;
}

static bool load_layer(struct loader *loader, size_t index)
{
    static bool (*const blocks[BLOCK_KINDS])(struct loader *, struct matrix *) = {
        [BLOCK_ATTENTION] = load_attention,
        [BLOCK_FFN] = load_ffn,
        [BLOCK_MOE] = load_experts,
    };
    const struct shape *shape = &loader->model->shape;
    struct layer *layer = &loader->model->layers[index];
    snprintf(loader->prefix, sizeof loader->prefix, "blk.%zu.", index);
    bool has_router = shape->experts > 0 && find(loader, "ffn_gate_inp", "weight");
    *layer = (struct layer){
        .mixer = BLOCK_ATTENTION,
        .ffn = has_router ? BLOCK_MOE : BLOCK_FFN,
        .window = shape->windowed[index] ? shape->window : CONTEXT_MAX,
        .rope = rope_of(shape, index),
    };
    return blocks[layer->mixer](loader, layer->matrices) &&
           blocks[layer->ffn](loader, layer->matrices) && load_norms(loader, layer->norms);
}

static bool load_divisors(struct loader *loader, const char *stem, float **divisors)
{
    size_t pairs = loader->model->shape.rope_size / 2;
    if (!load_vector(loader, stem, "weight", pairs, divisors))
        return false;
    for (size_t i = 0; i < pairs; i++) {
        if (!((*divisors)[i] > 0))
            return FAIL(loader->error, "the tensor %s holds %g, not a positive number",
                        loader->name, (*divisors)[i]);
    }
    return true;
}

static bool load_rope(struct loader *loader)
{
    struct model *model = loader->model;
    model->rope_halves = model->shape.architecture->rope_halves || model->file->is_checkpoint;
    model->shape.has_long_rope |= find(loader, "rope_factors_long", "weight") != NULL;
    if (model->shape.has_long_rope)
        return load_divisors(loader, "rope_factors_long", &model->long_rope_divisors) &&
               load_divisors(loader, "rope_factors_short", &model->rope_divisors);
    return !find(loader, "rope_freqs", "weight") ||
           load_divisors(loader, "rope_freqs", &model->rope_divisors);
}

static bool load_ends(struct loader *loader)
{
    struct model *model = loader->model;
    const struct tensor *embedding = find(loader, "token_embd", "weight");
    if (!embedding)
        return FAIL(loader->error, "the file has no weights: the tensor %s is missing",
                    loader->name);
    model->shape.vocabulary = embedding->dims[1];

    const struct extent extent = {model->shape.width, model->shape.vocabulary, 0};
    bool tied = !find(loader, "output", "weight");
    model->embedding = tied ? &model->output : &model->own_embedding;
    return load_unbiased(loader, "token_embd", extent,
                         tied ? &model->output : &model->own_embedding) &&
           (tied || load_matrix(loader, "output", extent, &model->output)) &&
           load_vector(loader, "output_norm", "weight", extent.columns, &model->output_norm);
}

/* Without a tensor that it was trained with, a model would still run, and be wrong. */
static bool check_all_used(const struct loader *loader)
{
    const struct model_file *file = loader->model->file;
    for (size_t i = 0; i < file->tensor_count; i++) {
        if (!loader->used[i])
            return FAIL(loader->error, "the tensor %s is not supported in a %s model of %zu layers",
                        file->tensors[i].name, loader->model->shape.architecture->name,
                        loader->model->shape.layers);
    }
    return true;
}

bool weights_load(struct model *model, struct error *error)
{
    struct loader loader = {model, calloc(model->file->tensor_count + 1, sizeof(bool)),
                            .error = error};
    model->layers = calloc(model->shape.layers, sizeof *model->layers);
    bool ok = ((loader.used && model->layers) || FAIL_MEMORY(error)) && load_ends(&loader) &&
              load_rope(&loader);
    for (size_t i = 0; ok && i < model->shape.layers; i++)
        ok = load_layer(&loader, i);
    ok = ok && check_all_used(&loader);
    free(loader.used);
    return ok;
}
