/* A checkpoint's tensors, under GGUF's names and with GGUF's meaning. */
#include <stdio.h>

#include "engine/import/hf_model.h"
#include "engine/import/safetensors.h"

enum { NAME_SIZE = 160 };

struct weight_reader {
    const struct hf_model *checkpoint;
    struct safetensors set;
    char prefix[64], gguf_prefix[32];
    struct error *error;
};

/* A weight's transformers and GGUF names, without ".weight", and its shape. A norm has no rows. */
struct weight_spec {
    bool is_present;
    const char *name, *gguf_name;
    size_t columns, rows;
};

struct tensor_name {
    char text[NAME_SIZE];
};

static struct tensor_name name_of(const char *prefix, const char *stem, const char *suffix)
{
    struct tensor_name name;
    snprintf(name.text, sizeof name.text, "%s%s%s", prefix, stem, suffix);
    return name;
}

static bool check_shape(const struct tensor *tensor, const char *name, size_t columns, size_t rows,
                        size_t count, struct error *error)
{
    size_t stored_rows = tensor_weights(tensor) / tensor->dims[0];
    return (tensor->dims[0] == columns && tensor->dims[1] == rows && stored_rows == rows * count) ||
           FAIL(error, "tensor %s is %zu x %zu, but config.json makes it %zu x %zu", name,
                stored_rows, tensor->dims[0], rows * count, columns);
}

static struct tensor *take(struct weight_reader *reader, struct weight_spec spec,
                           const char *suffix)
{
    struct tensor_name name = name_of(reader->prefix, spec.name, suffix);
    struct tensor_name gguf_name = name_of(reader->gguf_prefix, spec.gguf_name, suffix);
    struct tensor *tensor =
        model_file_add_tensor(reader->set.file, span_of(gguf_name.text), reader->error);
    bool ok =
        tensor && safetensors_take(&reader->set, name.text, tensor, reader->error) &&
        check_shape(tensor, name.text, spec.columns, size_max(spec.rows, 1), 1, reader->error);
    return ok ? tensor : NULL;
}

static bool add_one(struct weight_reader *reader, struct tensor *norm)
{
    size_t count = norm->dims[0];
    float *values = model_file_allocate(reader->set.file, count, sizeof *values, reader->error);
    if (!values)
        return false;
    quant_dequantize(norm->format, norm->data, values, count);
    for (size_t i = 0; i < count; i++)
        values[i] += 1;
    norm->format = quant_format_of(QUANT_F32);
    norm->data = (const uint8_t *)values;
    norm->size = count * sizeof *values;
    return true;
}

/* Takes a weight, and a matrix's bias if it has one. */
static bool take_weight(struct weight_reader *reader, struct weight_spec spec)
{
    struct tensor *weight = take(reader, spec, ".weight");
    if (!weight)
        return false;
    if (spec.rows == 0)
        return !reader->checkpoint->architecture->norms_add_one || add_one(reader, weight);
    return !safetensors_has(&reader->set, name_of(reader->prefix, spec.name, ".bias").text) ||
           take(reader, (struct weight_spec){true, spec.name, spec.gguf_name, spec.rows, 0},
                ".bias");
}

/* Adds a stack of matrices like `first`, whose slices the caller fills in. */
static const uint8_t **add_stack(struct weight_reader *reader, struct weight_spec spec,
                                 const struct tensor *first)
{
    const uint64_t dims[] = {spec.columns, spec.rows, reader->checkpoint->experts};
    struct tensor_name name = name_of(reader->gguf_prefix, spec.gguf_name, ".weight");
    const uint8_t **slices =
        model_file_allocate(reader->set.file, dims[2], sizeof *slices, reader->error);
    struct tensor *stack =
        slices ? model_file_add_tensor(reader->set.file, span_of(name.text), reader->error) : NULL;
    if (!stack)
        return NULL;
    stack->format = first->format;
    stack->data = first->data;
    stack->slices = slices;
    return tensor_set_shape(stack, dims, COUNT_OF(dims), reader->error) ? slices : NULL;
}

/* The published layout: one tensor for each expert. */
static bool take_separate_experts(struct weight_reader *reader, struct weight_spec spec)
{
    const uint8_t **slices = NULL;
    const struct quant_format *format = NULL;
    for (unsigned expert = 0; expert < reader->checkpoint->experts; expert++) {
        char name[NAME_SIZE];
        snprintf(name, sizeof name, "%smlp.experts.%u.%s.weight", reader->prefix, expert,
                 spec.name);
        struct tensor part = {.name = name};
        if (!safetensors_take(&reader->set, name, &part, reader->error) ||
            !check_shape(&part, name, spec.columns, spec.rows, 1, reader->error))
            return false;
        if (expert == 0) {
            format = part.format;
            slices = add_stack(reader, spec, &part);
        }
        if (!slices)
            return false;
        if (part.format != format)
            return FAIL(reader->error, "tensor %s is not %s, as the others are", name,
                        format->name);
        slices[expert] = part.data;
    }
    return true;
}

/* transformers 5's layout: one tensor, in which each expert has the rows of `count` weights. */
static bool take_fused_experts(struct weight_reader *reader, const char *stem,
                               const struct weight_spec *specs, size_t count)
{
    size_t experts = reader->checkpoint->experts;
    struct tensor_name name = name_of(reader->prefix, stem, "");
    struct tensor whole = {.name = name.text};
    if (!safetensors_take(&reader->set, name.text, &whole, reader->error) ||
        !check_shape(&whole, name.text, specs->columns, count * specs->rows, experts,
                     reader->error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const uint8_t **slices = add_stack(reader, specs[i], &whole);
        if (!slices)
            return false;
        for (size_t expert = 0; expert < experts; expert++)
            slices[expert] = whole.data + (expert * count + i) * (whole.size / experts / count);
    }
    return true;
}

static bool take_experts(struct weight_reader *reader)
{
    static const char fused[] = "mlp.experts.gate_up_proj";
    const struct hf_model *c = reader->checkpoint;
    const struct weight_spec specs[] = {
        {true, "gate_proj", "ffn_gate_exps", c->width, c->expert_width},
        {true, "up_proj", "ffn_up_exps", c->width, c->expert_width},
        {true, "down_proj", "ffn_down_exps", c->expert_width, c->width},
    };
    if (safetensors_has(&reader->set, name_of(reader->prefix, fused, "").text))
        return take_fused_experts(reader, fused, specs, 2) &&
               take_fused_experts(reader, "mlp.experts.down_proj", specs + 2, 1);
    for (size_t i = 0; i < COUNT_OF(specs); i++)
        if (!take_separate_experts(reader, specs[i]))
            return false;
    return true;
}

static bool take_layer(struct weight_reader *reader)
{
    const struct hf_model *c = reader->checkpoint;
    const struct architecture *a = c->architecture;
    size_t queries = (size_t)c->heads * c->head_size, keys = (size_t)c->kv_heads * c->head_size;
    bool routed =
        a->experts &&
        safetensors_has(&reader->set, name_of(reader->prefix, "mlp.gate", ".weight").text);
    const struct weight_spec specs[] = {
        {true, "input_layernorm", "attn_norm", c->width, 0},
        {a->fused, "self_attn.qkv_proj", "attn_qkv", c->width, queries + 2 * keys},
        {!a->fused, "self_attn.q_proj", "attn_q", c->width, queries},
        {!a->fused, "self_attn.k_proj", "attn_k", c->width, keys},
        {!a->fused, "self_attn.v_proj", "attn_v", c->width, keys},
        {a->head_norms, "self_attn.q_norm", "attn_q_norm", c->head_size, 0},
        {a->head_norms, "self_attn.k_norm", "attn_k_norm", c->head_size, 0},
        {true, "self_attn.o_proj", "attn_output", queries, c->width},
        {true, "post_attention_layernorm", a->branch_norms ? "post_attention_norm" : "ffn_norm",
         c->width, 0},
        {a->branch_norms, "pre_feedforward_layernorm", "ffn_norm", c->width, 0},
        {routed, "mlp.gate", "ffn_gate_inp", c->width, c->experts},
        {a->fused, "mlp.gate_up_proj", "ffn_up", c->width, 2 * (size_t)c->ffn_width},
        {!a->fused && !routed, "mlp.gate_proj", "ffn_gate", c->width, c->ffn_width},
        {!a->fused && !routed, "mlp.up_proj", "ffn_up", c->width, c->ffn_width},
        {!routed, "mlp.down_proj", "ffn_down", c->ffn_width, c->width},
        {a->branch_norms, "post_feedforward_layernorm", "post_ffw_norm", c->width, 0},
    };
    for (size_t i = 0; i < COUNT_OF(specs); i++)
        if (specs[i].is_present && !take_weight(reader, specs[i]))
            return false;
    /* Older checkpoints store this table, which follows from the settings. */
    safetensors_drop(&reader->set,
                     name_of(reader->prefix, "self_attn.rotary_emb.inv_freq", "").text);
    return !routed || take_experts(reader);
}

/* The prefixes of the language model's body and of its output matrix. In a multimodal checkpoint
 * they depend on the version of transformers. */
struct name_prefixes {
    const char *body, *head;
};

static struct name_prefixes find_prefixes(struct safetensors *set)
{
    static const char *const for_images[] = {"vision_tower.", "multi_modal_projector.",
                                             "model.vision_tower.", "model.multi_modal_projector."};
    static const struct name_prefixes nested[] = {{"language_model.model.", "language_model."},
                                                  {"model.language_model.", ""}};
    for (size_t i = 0; i < COUNT_OF(for_images); i++)
        safetensors_drop_all(set, for_images[i]);
    for (size_t i = 0; i < COUNT_OF(nested); i++)
        if (safetensors_has(set, name_of(nested[i].body, "embed_tokens", ".weight").text))
            return nested[i];
    return (struct name_prefixes){"model.", ""};
}

static bool take_outside_layers(struct weight_reader *reader, const char *root,
                                struct weight_spec spec)
{
    snprintf(reader->prefix, sizeof reader->prefix, "%s", root);
    reader->gguf_prefix[0] = '\0';
    return take_weight(reader, spec);
}

static bool take_all(struct weight_reader *reader)
{
    const struct hf_model *c = reader->checkpoint;
    const struct weight_spec embedding = {true, "embed_tokens", "token_embd", c->width, c->tokens};
    const struct weight_spec norm = {true, "norm", "output_norm", c->width, 0};
    const struct weight_spec output = {true, "lm_head", "output", c->width, c->tokens};
    struct name_prefixes prefixes = find_prefixes(&reader->set);
    if (!take_outside_layers(reader, prefixes.body, embedding))
        return false;
    for (unsigned layer = 0; layer < c->layers; layer++) {
        snprintf(reader->prefix, sizeof reader->prefix, "%slayers.%u.", prefixes.body, layer);
        snprintf(reader->gguf_prefix, sizeof reader->gguf_prefix, "blk.%u.", layer);
        if (!take_layer(reader))
            return false;
    }
    if (!take_outside_layers(reader, prefixes.body, norm))
        return false;
    if (c->is_tied)
        safetensors_drop(&reader->set, name_of(prefixes.head, output.name, ".weight").text);
    else if (!take_outside_layers(reader, prefixes.head, output))
        return false;
    const char *leftover = safetensors_leftover(&reader->set);
    return !leftover ||
           FAIL(reader->error, "tensor %s has no place in the model that config.json describes",
                leftover);
}

bool hf_read_weights(const struct hf_model *checkpoint, struct model_file *file,
                     struct error *error)
{
    struct weight_reader reader = {checkpoint, .error = error};
    bool ok = safetensors_open(&reader.set, file, error) &&
              (take_all(&reader) || FAIL_IN(error, "%s", file->path));
    safetensors_close(&reader.set);
    return ok;
}
