#include "engine/format/checkpoint.h"

#include <stdio.h>
#include <stdlib.h>

#include "engine/format/safetensors.h"
#include "engine/format/storage.h"

enum {
    NAME_SIZE = 96
};

/* A weight under both of its names, without ".weight". A vector has one row. */
struct role {
    const char *name, *gguf_name;
    size_t columns, rows;
};

static bool take_shaped(struct safetensors *set, const char *name, const char *gguf_name,
                        size_t columns, size_t rows, struct error *error)
{
    const struct tensor *tensor = safetensors_take(set, name, gguf_name, error);
    if (!tensor)
        return false;
    size_t stored_rows = tensor_weights(tensor) / tensor->dims[0];
    return (tensor->dims[0] == columns && tensor->dims[1] == rows && stored_rows == rows) ||
           FAIL(error, "tensor %s is %zu x %zu, but config.json makes it %zu x %zu", name,
                stored_rows, tensor->dims[0], rows, columns);
}

/* Takes a weight, and its bias if it has one. */
static bool take_role(struct safetensors *set, const char *prefix, const char *gguf_prefix,
                      struct role role, struct error *error)
{
    char name[NAME_SIZE], gguf_name[NAME_SIZE];
    snprintf(name, sizeof name, "%s%s.weight", prefix, role.name);
    snprintf(gguf_name, sizeof gguf_name, "%s%s.weight", gguf_prefix, role.gguf_name);
    if (!take_shaped(set, name, gguf_name, role.columns, role.rows, error))
        return false;
    snprintf(name, sizeof name, "%s%s.bias", prefix, role.name);
    snprintf(gguf_name, sizeof gguf_name, "%s%s.bias", gguf_prefix, role.gguf_name);
    return !safetensors_has(set, name) || take_shaped(set, name, gguf_name, role.rows, 1, error);
}

static bool take_layer(struct safetensors *set, const struct checkpoint_shape *shape,
                       unsigned layer, struct error *error)
{
    size_t queries = (size_t)shape->heads * shape->head_size;
    size_t keys = (size_t)shape->kv_heads * shape->head_size;
    const struct role roles[] = {
        {"input_layernorm", "attn_norm", shape->width, 1},
        {"self_attn.q_proj", "attn_q", shape->width, queries},
        {"self_attn.k_proj", "attn_k", shape->width, keys},
        {"self_attn.v_proj", "attn_v", shape->width, keys},
        {"self_attn.o_proj", "attn_output", queries, shape->width},
        {"post_attention_layernorm", "ffn_norm", shape->width, 1},
        {"mlp.gate_proj", "ffn_gate", shape->width, shape->ffn_width},
        {"mlp.up_proj", "ffn_up", shape->width, shape->ffn_width},
        {"mlp.down_proj", "ffn_down", shape->ffn_width, shape->width},
    };
    char prefix[32], gguf_prefix[32], frequencies[NAME_SIZE];
    snprintf(prefix, sizeof prefix, "model.layers.%u.", layer);
    snprintf(gguf_prefix, sizeof gguf_prefix, "blk.%u.", layer);
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (!take_role(set, prefix, gguf_prefix, roles[i], error))
            return false;
    /* Older checkpoints store this table, which follows from the settings. */
    snprintf(frequencies, sizeof frequencies, "%sself_attn.rotary_emb.inv_freq", prefix);
    safetensors_drop(set, frequencies);
    return true;
}

static bool take_all(struct safetensors *set, const struct checkpoint_shape *shape,
                     struct error *error)
{
    struct role embedding = {"model.embed_tokens", "token_embd", shape->width, shape->tokens};
    struct role norm = {"model.norm", "output_norm", shape->width, 1};
    struct role output = {"lm_head", "output", shape->width, shape->tokens};
    if (!take_role(set, "", "", embedding, error))
        return false;
    for (unsigned layer = 0; layer < shape->layers; layer++)
        if (!take_layer(set, shape, layer, error))
            return false;
    if (!take_role(set, "", "", norm, error))
        return false;
    if (shape->is_tied)
        safetensors_drop(set, "lm_head.weight");
    else if (!take_role(set, "", "", output, error))
        return false;
    const char *leftover = safetensors_leftover(set);
    return !leftover ||
           FAIL(error, "tensor %s has no place in the model that config.json describes", leftover);
}

static bool read_weights(struct model_file *file, const struct checkpoint_shape *shape,
                         struct error *error)
{
    struct safetensors set;
    bool ok = safetensors_open(&set, file, error);
    if (ok && !take_all(&set, shape, error)) {
        error_prefix(error, "%s", file->path);
        ok = false;
    }
    safetensors_close(&set);
    return ok;
}

static bool add_rope_factors(struct model_file *file, const struct rope_stretch *stretch,
                             size_t head_size, struct error *error)
{
    uint64_t pairs = head_size / 2;
    float *factors = file->storage->rope_factors = calloc(pairs, sizeof *factors);
    if (!factors)
        return FAIL_MEMORY(error);
    for (size_t pair = 0; pair < pairs; pair++)
        factors[pair] = rope_stretch_divisor(stretch, pair, head_size);
    struct tensor *tensor = storage_add_tensor(file, span_of("rope_freqs.weight"), error);
    if (!tensor)
        return false;
    tensor->format = quant_format_of(QUANT_F32);
    tensor->data = (const uint8_t *)factors;
    return tensor_set_shape(tensor, &pairs, 1, error);
}

/* The folder's name; in the hub's cache, models--OWNER--NAME/snapshots/COMMIT, the repository's. */
static void set_name(struct model_file *file)
{
    char *path = realpath(file->path, NULL);
    if (!path)
        return;
    char *name = strrchr(path, '/') + 1;
    char *repository = strstr(path, "/models--");
    char *snapshots = repository ? strstr(repository, "/snapshots/") : NULL;
    if (snapshots) {
        *snapshots = '\0';
        for (name = repository; strstr(name, "--");)
            name = strstr(name, "--") + strlen("--");
    }
    metadata_set_text(file->metadata, "general.name", span_of(name));
    free(path);
}

static bool read_tokenizer(struct model_file *file, size_t token_count, struct error *error)
{
    struct json_file json = {0};
    bool ok = json_file_open(&json, file->path, "tokenizer.json", true, error) &&
              (checkpoint_read_tokenizer(json.root, token_count, file->metadata, error) ||
               json_file_blame(&json, error));
    json_file_close(&json);
    return ok;
}

bool checkpoint_check_config(const char *config_path, struct error *error)
{
    struct json_file config = {0};
    struct metadata metadata = {0};
    struct checkpoint_shape shape = {0};
    struct rope_stretch stretch = {0};
    bool ok = json_file_open_path(&config, config_path, error) &&
              (checkpoint_read_config(config.root, &metadata, &shape, &stretch, error) ||
               json_file_blame(&config, error));
    metadata_free(&metadata);
    json_file_close(&config);
    return ok;
}

bool checkpoint_read(struct model_file *file, struct error *error)
{
    struct json_file config = {0};
    struct checkpoint_shape shape = {0};
    struct rope_stretch stretch = {0};
    set_name(file);
    /* The weights come before anything that is allocated by a size in config.json: they prove it.
     */
    bool ok = json_file_open(&config, file->path, "config.json", true, error) &&
              (checkpoint_read_config(config.root, file->metadata, &shape, &stretch, error) ||
               json_file_blame(&config, error)) &&
              read_weights(file, &shape, error) &&
              (stretch.factor == 0 || add_rope_factors(file, &stretch, shape.head_size, error)) &&
              read_tokenizer(file, shape.tokens, error) &&
              checkpoint_read_chat(file->path, &config, file->metadata, error) &&
              (!file->metadata->failed || FAIL_MEMORY(error));
    json_file_close(&config);
    return ok;
}
