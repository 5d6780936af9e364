#include "engine/model/model_load.h"

#include <stdio.h>
#include <stdlib.h>

#include "engine/base/text.h"
#include "engine/model/loader.h"

extern const struct block_type attention_block, delta_net_block, short_conv_block, ffn_block,
    moe_block, layer_embedding_block, head_input_block;

static const struct block_type *const mixer_types[] = {
    [MIXER_ATTENTION] = &attention_block,
    [MIXER_DELTA_NET] = &delta_net_block,
    [MIXER_SHORT_CONV] = &short_conv_block,
};

/* A norm's name is null if the block has none. */
static bool load_block(struct loader *loader, const struct block_type *type, const char *norm,
                       const char *post_norm, struct block *block)
{
    const struct shape *shape = &loader->model->shape;
    *block = (struct block){.type = type,
                            .shape = &shape->layer[loader->layer],
                            .output_scale = 1,
                            .input_width = shape->width,
                            .weights = loader_allocate(loader, type->weights_size)};
    return block->weights &&
           (!norm || loader_vector(loader, norm, "weight", shape->width, &block->norm)) &&
           type->load(block, loader) &&
           (!post_norm ||
            loader_vector(loader, post_norm, "weight", shape->width, &block->post_norm));
}

static bool load_output_scale(struct loader *loader, struct block *last)
{
    float *scale = NULL;
    if (loader->model->shape.architecture->scaled_layers &&
        !loader_optional_vector(loader, "layer_output_scale", "weight", 1, &scale))
        return false;
    last->output_scale = scale ? *scale : 1;
    return true;
}

static bool load_layer(struct loader *loader, struct layer *layer)
{
    const struct shape *shape = &loader->model->shape;
    const struct architecture *architecture = shape->architecture;
    bool normed = architecture->post_norms, embeds = shape->layer_embedding_width > 0;
    bool routes = loader_find(loader, "ffn_gate_inp", "weight") != NULL;
    return load_block(loader, mixer_types[shape->layer[loader->layer].mixer], "attn_norm",
                      normed ? "post_attention_norm" : NULL, &layer->mixer) &&
           load_block(loader, routes ? &moe_block : &ffn_block,
                      architecture->ffn_norm ? architecture->ffn_norm : "ffn_norm",
                      normed ? "post_ffw_norm" : NULL, &layer->ffn) &&
           (!embeds ||
            load_block(loader, &layer_embedding_block, NULL, "post_norm", &layer->embedding)) &&
           load_output_scale(loader, embeds ? &layer->embedding : &layer->ffn);
}

/* `first` is the number of the first layer in the file. Leaves the last one's prefix set. */
static bool load_layers(struct loader *loader, size_t first)
{
    struct model *model = loader->model;
    model->layers = loader_allocate(loader, model->shape.layers * sizeof *model->layers);
    bool ok = model->layers != NULL;
    for (size_t i = 0; ok && i < model->shape.layers; i++) {
        loader->layer = i;
        snprintf(loader->prefix, sizeof loader->prefix, "blk.%zu.", first + i);
        model->stateful_layers += !model->shape.layer[i].shares_state;
        ok = load_layer(loader, &model->layers[i]);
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
    model->rope_neox = model->shape.architecture->rope_neox || model->file->is_checkpoint;
    if (model->shape.ropes[ROPE_GLOBAL].size == 0) {
        loader_ignore(loader, "rope_freqs");
        return true;
    }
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
    const char *norm = model->shape.architecture->output_norm;
    model->output = &model->output_matrix;
    model->embedding = tied ? model->output : &model->embedding_matrix;
    return loader_table(loader, "token_embd", size, &model->embedding_matrix) &&
           loader_matrix(loader, tied ? "token_embd" : "output", size, &model->output_matrix) &&
           loader_vector(loader, norm ? norm : "output_norm", "weight", size.columns,
                         &model->output_norm);
}

static bool load_layer_embeddings(struct loader *loader)
{
    struct model *model = loader->model;
    struct layer_embeddings *shared = &model->layer_embeddings;
    size_t size = model->shape.layer_embedding_width, all = size * model->shape.layers;
    const struct matrix_size table = {all, .rows = model->shape.vocabulary};
    const struct matrix_size projection = {model->shape.width, .rows = all};
    if (size == 0)
        return true;
    if (!loader_table(loader, "per_layer_token_embd", table, &shared->table))
        return false;
    const struct quant_format *format = shared->table.tiling.format;
    if (size % format->block_length != 0)
        return FAIL(loader->error, "the tensor %s is in %s, whose blocks span layers", loader->name,
                    format->name);
    /* A token reads one row, so nearly all of it stays on disk. */
    model->weight_bytes -= table.rows * shared->table.tiling.row_size;
    shared->table.columns = size;
    shared->table.rows *= model->shape.layers;
    shared->table.tiling.row_size = quant_size(format, size);
    return loader_table(loader, "per_layer_model_proj", projection, &shared->projection) &&
           loader_vector(loader, "per_layer_proj_norm", "weight", size, &shared->norm);
}

static bool is_in_mtp_layer(const struct shape *shape, const struct tensor *tensor)
{
    const char *number = text_after(tensor->name, "blk.");
    size_t layer = number ? strtoul(number, NULL, 10) : 0;
    return layer >= shape->layers && layer < shape->layers + shape->mtp_layers;
}

/* A model that ignored one of its tensors would run, but give wrong results. */
static bool check_all_used(const struct loader *loader)
{
    const struct model *model = loader->model;
    for (size_t i = 0; i < model->file->tensor_count; i++) {
        const struct tensor *tensor = &model->file->tensors[i];
        if (!loader->used[i] && !is_in_mtp_layer(&model->shape, tensor))
            return FAIL(loader->error, "the tensor %s is not supported in a %s model of %zu layers",
                        tensor->name, model->shape.architecture->name, model->shape.layers);
    }
    return true;
}

static bool has_mtp_head(const struct model_file *file, const struct shape *shape)
{
    char name[64];
    snprintf(name, sizeof name, "blk.%zu.nextn.eh_proj.weight", shape->layers);
    return shape->mtp_layers > 0 && model_file_find(file, name);
}

static bool holds_only_head(const struct model_file *file, const struct shape *shape)
{
    return shape->architecture->assistant ||
           (has_mtp_head(file, shape) && !model_file_find(file, "blk.0.attn_norm.weight"));
}

static bool load_whole(struct loader *loader)
{
    if (holds_only_head(loader->model->file, &loader->model->shape))
        return FAIL(loader->error, "this is a drafting head, not a model; give it with -md, "
                                   "beside the model that it drafts for");
    return load_embedding_and_output(loader) && load_rope(loader) &&
           load_layer_embeddings(loader) && load_layers(loader, 0) && check_all_used(loader);
}

/* Only the first MTP layer is used. */
static bool load_mtp_head(struct loader *loader)
{
    struct model *model = loader->model;
    const struct model *target = model->target;
    struct shape *shape = &model->shape;
    if (shape->architecture != target->shape.architecture || shape->width != target->shape.width)
        return FAIL(loader->error, "it is the head of a %s model of width %zu",
                    shape->architecture->name, shape->width);
    size_t first = shape->layers;
    shape->layer[0] = shape->layer[first];
    shape->layer[0].state = target->stateful_layers;
    shape->layers = 1;
    shape->mtp_layers = 0;
    shape->vocabulary = target->shape.vocabulary;
    const struct matrix_size size = {shape->width, .rows = shape->vocabulary};
    if (!load_rope(loader) || !load_layers(loader, first))
        return false;
    bool embeds = loader_find(loader, "nextn.embed_tokens", "weight") != NULL;
    bool outputs = loader_find(loader, "nextn.shared_head_head", "weight") != NULL;
    model->embedding = embeds ? &model->embedding_matrix : target->embedding;
    model->output = outputs ? &model->output_matrix : target->output;
    model->quantized |= target->quantized;
    return (!embeds ||
            loader_table(loader, "nextn.embed_tokens", size, &model->embedding_matrix)) &&
           (!outputs ||
            loader_matrix(loader, "nextn.shared_head_head", size, &model->output_matrix)) &&
           loader_vector(loader, "nextn.shared_head_norm", "weight", shape->width,
                         &model->output_norm);
}

static bool load_assistant(struct loader *loader)
{
    struct model *model = loader->model;
    const struct shape *target = &model->target->shape;
    for (size_t i = 0; i < model->shape.layers; i++) {
        if (!shape_share_kv(&model->shape.layer[i], target->layer, target->layers))
            return FAIL(loader->error, "no layer there has a cache that fits its layer %zu", i);
    }
    const struct matrix_size back = {model->shape.width, .rows = target->width};
    if (!load_embedding_and_output(loader) || !load_rope(loader) ||
        !loader_matrix(loader, "nextn.post_projection", back, &model->head_output) ||
        !load_layers(loader, 0))
        return false;
    model->embedding = model->target->embedding;
    *loader->prefix = '\0';
    return true;
}

/* A drafting head cannot change the output, so its unused tensors are not an error. */
static bool load_head(struct loader *loader)
{
    struct model *model = loader->model;
    model->shape.layer_embedding_width = 0;
    return (model->shape.architecture->assistant ? load_assistant(loader)
                                                 : load_mtp_head(loader)) &&
           load_block(loader, &head_input_block, NULL, NULL, &model->head_input);
}

static struct model *load(struct model initial, bool (*load_weights)(struct loader *),
                          struct error *error)
{
    struct model *model = malloc(sizeof *model);
    if (!model)
        return FAIL_NULL_MEMORY(error);
    *model = initial;
    struct loader loader = {model, &model->matrices, .error = error};
    loader.used = loader_allocate(&loader, model->file->tensor_count * sizeof *loader.used);
    if (loader.used && shape_read(model->file->metadata, &model->shape, error) &&
        load_weights(&loader))
        return model;
    model_destroy(model);
    return NULL;
}

struct model *model_load(const struct model_file *file, const struct kernels *kernels,
                         struct error *error)
{
    return load((struct model){.kernels = kernels, .file = file}, load_whole, error);
}

bool model_has_head(const struct model *model)
{
    return has_mtp_head(model->file, &model->shape);
}

bool model_file_is_head(const struct model_file *file)
{
    struct shape shape;
    bool is_head =
        shape_read(file->metadata, &shape, IGNORED_ERROR) && holds_only_head(file, &shape);
    free(shape.layer);
    return is_head;
}

struct model *model_load_head(const struct model_file *file, struct model *target,
                              struct error *error)
{
    struct model *head =
        load((struct model){.kernels = target->kernels, .file = file, .target = target}, load_head,
             error);
    target->head = head;
    return head;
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
