/* A checkpoint's tensors, under GGUF's names and with GGUF's meaning. */
#include <stdio.h>

#include "engine/gguf/storage.h"
#include "engine/import/hf_model.h"
#include "engine/import/safetensors.h"

enum {
    NAME_SIZE = 160
};

struct taker {
    const struct hf_model *checkpoint;
    struct safetensors set;
    char prefix[64], gguf_prefix[32];
    struct error *error;
};

/* A weight under both of its names, without ".weight". A norm has no rows. */
struct role {
    bool is_present;
    const char *name, *gguf_name;
    size_t columns, rows;
};

struct name {
    char text[NAME_SIZE];
};

static struct name name_of(const char *prefix, const char *stem, const char *suffix)
{
    struct name name;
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

static struct tensor *take(struct taker *taker, struct role role, const char *suffix)
{
    struct name name = name_of(taker->prefix, role.name, suffix);
    struct name gguf_name = name_of(taker->gguf_prefix, role.gguf_name, suffix);
    struct tensor *tensor =
        storage_add_tensor(taker->set.file, span_of(gguf_name.text), taker->error);
    bool ok = tensor && safetensors_take(&taker->set, name.text, tensor, taker->error) &&
              check_shape(tensor, name.text, role.columns, size_max(role.rows, 1), 1, taker->error);
    return ok ? tensor : NULL;
}

static bool add_one(struct taker *taker, struct tensor *norm)
{
    size_t count = norm->dims[0];
    float *values = storage_allocate(taker->set.file, count, sizeof *values, taker->error);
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
static bool take_role(struct taker *taker, struct role role)
{
    struct tensor *weight = take(taker, role, ".weight");
    if (!weight)
        return false;
    if (role.rows == 0)
        return !taker->checkpoint->architecture->norms_add_one || add_one(taker, weight);
    return !safetensors_has(&taker->set, name_of(taker->prefix, role.name, ".bias").text) ||
           take(taker, (struct role){true, role.name, role.gguf_name, role.rows, 0}, ".bias");
}

/* Adds a stack of matrices like `first`, whose slices the caller fills in. */
static const uint8_t **add_stack(struct taker *taker, struct role role, const struct tensor *first)
{
    const uint64_t dims[] = {role.columns, role.rows, taker->checkpoint->experts};
    struct name name = name_of(taker->gguf_prefix, role.gguf_name, ".weight");
    const uint8_t **slices =
        storage_allocate(taker->set.file, dims[2], sizeof *slices, taker->error);
    struct tensor *stack =
        slices ? storage_add_tensor(taker->set.file, span_of(name.text), taker->error) : NULL;
    if (!stack)
        return NULL;
    stack->format = first->format;
    stack->data = first->data;
    stack->slices = slices;
    return tensor_set_shape(stack, dims, COUNT_OF(dims), taker->error) ? slices : NULL;
}

/* As they are published: a tensor for each expert. */
static bool take_separate_experts(struct taker *taker, struct role role)
{
    const uint8_t **slices = NULL;
    const struct quant_format *format = NULL;
    for (unsigned expert = 0; expert < taker->checkpoint->experts; expert++) {
        char name[NAME_SIZE];
        snprintf(name, sizeof name, "%smlp.experts.%u.%s.weight", taker->prefix, expert, role.name);
        struct tensor part = {.name = name};
        if (!safetensors_take(&taker->set, name, &part, taker->error) ||
            !check_shape(&part, name, role.columns, role.rows, 1, taker->error))
            return false;
        if (expert == 0) {
            format = part.format;
            slices = add_stack(taker, role, &part);
        }
        if (!slices)
            return false;
        if (part.format != format)
            return FAIL(taker->error, "tensor %s is not %s, as the others are", name, format->name);
        slices[expert] = part.data;
    }
    return true;
}

/* As transformers 5 holds them: one tensor, in which each expert has the rows of `count` roles. */
static bool take_joined_experts(struct taker *taker, const char *stem, const struct role *roles,
                                size_t count)
{
    size_t experts = taker->checkpoint->experts;
    struct name name = name_of(taker->prefix, stem, "");
    struct tensor whole = {.name = name.text};
    if (!safetensors_take(&taker->set, name.text, &whole, taker->error) ||
        !check_shape(&whole, name.text, roles->columns, count * roles->rows, experts, taker->error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const uint8_t **slices = add_stack(taker, roles[i], &whole);
        if (!slices)
            return false;
        for (size_t expert = 0; expert < experts; expert++)
            slices[expert] = whole.data + (expert * count + i) * (whole.size / experts / count);
    }
    return true;
}

static bool take_experts(struct taker *taker)
{
    static const char joined[] = "mlp.experts.gate_up_proj";
    const struct hf_model *c = taker->checkpoint;
    const struct role roles[] = {
        {true, "gate_proj", "ffn_gate_exps", c->width, c->expert_width},
        {true, "up_proj", "ffn_up_exps", c->width, c->expert_width},
        {true, "down_proj", "ffn_down_exps", c->expert_width, c->width},
    };
    if (safetensors_has(&taker->set, name_of(taker->prefix, joined, "").text))
        return take_joined_experts(taker, joined, roles, 2) &&
               take_joined_experts(taker, "mlp.experts.down_proj", roles + 2, 1);
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (!take_separate_experts(taker, roles[i]))
            return false;
    return true;
}

static bool take_layer(struct taker *taker)
{
    const struct hf_model *c = taker->checkpoint;
    const struct architecture *a = c->architecture;
    size_t queries = (size_t)c->heads * c->head_size, keys = (size_t)c->kv_heads * c->head_size;
    bool routed = a->experts &&
                  safetensors_has(&taker->set, name_of(taker->prefix, "mlp.gate", ".weight").text);
    const struct role roles[] = {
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
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (roles[i].is_present && !take_role(taker, roles[i]))
            return false;
    /* Older checkpoints store this table, which follows from the settings. */
    safetensors_drop(&taker->set, name_of(taker->prefix, "self_attn.rotary_emb.inv_freq", "").text);
    return !routed || take_experts(taker);
}

/* Where the names of the language model's body and of its output matrix begin. Beside a model of
 * images, it depends on the version of transformers. */
struct roots {
    const char *body, *head;
};

static struct roots find_roots(struct safetensors *set)
{
    static const char *const for_images[] = {"vision_tower.", "multi_modal_projector.",
                                             "model.vision_tower.", "model.multi_modal_projector."};
    static const struct roots nested[] = {{"language_model.model.", "language_model."},
                                          {"model.language_model.", ""}};
    for (size_t i = 0; i < COUNT_OF(for_images); i++)
        safetensors_drop_all(set, for_images[i]);
    for (size_t i = 0; i < COUNT_OF(nested); i++)
        if (safetensors_has(set, name_of(nested[i].body, "embed_tokens", ".weight").text))
            return nested[i];
    return (struct roots){"model.", ""};
}

static bool take_outside_layers(struct taker *taker, const char *root, struct role role)
{
    snprintf(taker->prefix, sizeof taker->prefix, "%s", root);
    taker->gguf_prefix[0] = '\0';
    return take_role(taker, role);
}

static bool take_all(struct taker *taker)
{
    const struct hf_model *c = taker->checkpoint;
    const struct role embedding = {true, "embed_tokens", "token_embd", c->width, c->tokens};
    const struct role norm = {true, "norm", "output_norm", c->width, 0};
    const struct role output = {true, "lm_head", "output", c->width, c->tokens};
    struct roots roots = find_roots(&taker->set);
    if (!take_outside_layers(taker, roots.body, embedding))
        return false;
    for (unsigned layer = 0; layer < c->layers; layer++) {
        snprintf(taker->prefix, sizeof taker->prefix, "%slayers.%u.", roots.body, layer);
        snprintf(taker->gguf_prefix, sizeof taker->gguf_prefix, "blk.%u.", layer);
        if (!take_layer(taker))
            return false;
    }
    if (!take_outside_layers(taker, roots.body, norm))
        return false;
    if (c->is_tied)
        safetensors_drop(&taker->set, name_of(roots.head, output.name, ".weight").text);
    else if (!take_outside_layers(taker, roots.head, output))
        return false;
    const char *leftover = safetensors_leftover(&taker->set);
    return !leftover ||
           FAIL(taker->error, "tensor %s has no place in the model that config.json describes",
                leftover);
}

bool hf_read_weights(const struct hf_model *checkpoint, struct model_file *file,
                     struct error *error)
{
    struct taker taker = {checkpoint, .error = error};
    bool ok = safetensors_open(&taker.set, file, error);
    if (ok && !take_all(&taker)) {
        error_prefix(error, "%s", file->path);
        ok = false;
    }
    safetensors_close(&taker.set);
    return ok;
}
