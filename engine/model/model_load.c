#include "engine/model/model_load.h"

#include <stdio.h>
#include <stdlib.h>

#include "engine/model/loader.h"

/* A block has the type of the first row whose tensor its layer has. The last row is the default. */
struct block_row {
    const char *tensor;
    const struct block_type *type;
};

extern const struct block_type attention_block, ffn_block, moe_block;

static const struct block_row mixer_types[] = {
    {NULL, &attention_block},
};

static const struct block_row ffn_types[] = {
    {"ffn_gate_inp", &moe_block},
    {NULL, &ffn_block},
};

static bool load_block(struct loader *loader, const struct block_row *row, const char *norm,
                       const char *post_norm, struct block *block)
{
    const struct shape *shape = &loader->model->shape;
    while (row->tensor && !loader_find(loader, row->tensor, "weight"))
        row++;
    block->type = row->type;
    block->input_width = shape->width;
    block->weights = loader_allocate(loader, block->type->weights_size);
    return block->weights && block->type->load(block, loader) &&
           loader_vector(loader, norm, "weight", shape->width, &block->norm) &&
           (!shape->architecture->branch_norms ||
            loader_vector(loader, post_norm, "weight", shape->width, &block->post_norm));
}

static bool load_layers(struct loader *loader)
{
    struct model *model = loader->model;
    model->layers = loader_allocate(loader, model->shape.layers * sizeof *model->layers);
    bool ok = model->layers != NULL;
    for (size_t i = 0; ok && i < model->shape.layers; i++) {
        struct layer *layer = &model->layers[i];
        layer->mixer.shape = layer->ffn.shape = &model->shape.layer[i];
        snprintf(loader->prefix, sizeof loader->prefix, "blk.%zu.", i);
        ok = load_block(loader, mixer_types, "attn_norm", "post_attention_norm", &layer->mixer) &&
             load_block(loader, ffn_types, "ffn_norm", "post_ffw_norm", &layer->ffn);
    }
    return ok;
}

static bool load_divisors(struct loader *loader, const char *stem, float **divisors)
{
    size_t pairs = loader->model->shape.ropes[ROPE_GLOBAL].size / 2;
    if (!loader_vector(loader, stem, "weight", pairs, divisors))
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
    model->shape.has_long_rope |= loader_find(loader, "rope_factors_long", "weight") != NULL;
    if (model->shape.has_long_rope)
        return load_divisors(loader, "rope_factors_long", &model->long_rope_divisors) &&
               load_divisors(loader, "rope_factors_short", &model->rope_divisors);
    return !loader_find(loader, "rope_freqs", "weight") ||
           load_divisors(loader, "rope_freqs", &model->rope_divisors);
}

static bool load_embedding_and_output(struct loader *loader)
{
    struct model *model = loader->model;
    const struct tensor *embedding = loader_find(loader, "token_embd", "weight");
    if (!embedding)
        return FAIL(loader->error, "the file has no weights: the tensor %s is missing",
                    loader->name);
    model->shape.vocabulary = embedding->dims[1];

    const struct matrix_size size = {model->shape.width, .rows = model->shape.vocabulary};
    bool tied = !loader_find(loader, "output", "weight");
    model->embedding = tied ? &model->output : &model->embedding_matrix;
    return loader_table(loader, "token_embd", size, &model->embedding_matrix) &&
           loader_matrix(loader, tied ? "token_embd" : "output", size, &model->output) &&
           loader_vector(loader, "output_norm", "weight", size.columns, &model->output_norm);
}

/* A model that ignored one of its tensors would run, but give wrong results. */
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

struct model *model_load(const struct model_file *file, const struct kernels *kernels,
                         struct error *error)
{
    struct model *model = malloc(sizeof *model);
    if (!model)
        return FAIL_NULL_MEMORY(error);
    *model = (struct model){.kernels = kernels, .file = file};
    struct loader loader = {model, &model->matrices, .error = error};
    loader.used = loader_allocate(&loader, file->tensor_count * sizeof *loader.used);
    if (loader.used && shape_read(file->metadata, &model->shape, error) &&
        load_embedding_and_output(&loader) && load_rope(&loader) && load_layers(&loader) &&
        check_all_used(&loader))
        return model;
    model_destroy(model);
    return NULL;
}

void model_destroy(struct model *model)
{
    if (!model)
        return;
    for (struct model_allocation *next; model->allocations; model->allocations = next) {
        next = model->allocations->next;
        free(model->allocations);
    }
    free(model->shape.layer);
    arena_release(&model->copies);
    free(model);
}
