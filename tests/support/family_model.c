#include "tests/support/family_model.h"

#include <stdio.h>

#include "tests/support/scratch.h"
#include "tests/support/shaped_model.h"
#include "tests/support/small_vocabulary.h"
#include "tests/support/unit.h"

enum { WIDTH = 64, HEAD = 32, FFN = 96, TOKENS = SMALL_TOKEN_COUNT, TENSORS_MAX = 96 };

static const char TEMPLATE[] =
    "{% for m in messages %}{{ m.role }}: {{ m.content.split('</think>')[-1] }}\n{% endfor %}"
    "assistant: <think>";

struct family_key {
    const char *name;
    uint32_t value;
};

/* `layers` has a digit for each layer that has the tensor, or is empty for the model's own. */
struct family_tensor {
    const char *layers, *name;
    size_t dims[3];
};

#define VECTOR(layers, name, size) \
    {                              \
        layers, name ".weight",    \
        {                          \
            size                   \
        }                          \
    }
#define MATRIX(layers, name, ...) \
    {                             \
        layers, name ".weight",   \
        {                         \
            __VA_ARGS__           \
        }                         \
    }
#define QUERIES(layers, rows)                                                   \
    MATRIX(layers, "attn_q", WIDTH, rows), VECTOR(layers, "attn_q_norm", HEAD), \
        MATRIX(layers, "attn_output", WIDTH, WIDTH)
#define KEYS(layers) MATRIX(layers, "attn_k", WIDTH, HEAD), VECTOR(layers, "attn_k_norm", HEAD)
#define DENSE(layers)                                                                 \
    VECTOR(layers, "attn_norm", WIDTH), VECTOR(layers, "ffn_norm", WIDTH),            \
        MATRIX(layers, "ffn_gate", WIDTH, FFN), MATRIX(layers, "ffn_up", WIDTH, FFN), \
        MATRIX(layers, "ffn_down", FFN, WIDTH)
#define GEMMA(layers)                                                        \
    VECTOR("", "output_norm", WIDTH), DENSE(layers), QUERIES(layers, WIDTH), \
        VECTOR(layers, "post_attention_norm", WIDTH), VECTOR(layers, "post_ffw_norm", WIDTH)

static const struct {
    const char *architecture;
    struct family_key keys[10];
    struct family_tensor tensors[32];
} families[] = {
    [FAMILY_QWEN35] = {"qwen35moe",
                       {{"block_count", 3},
                        {"nextn_predict_layers", 1},
                        {"full_attention_interval", 2},
                        {"ssm.conv_kernel", 4},
                        {"ssm.state_size", HEAD},
                        {"ssm.group_count", 1},
                        {"ssm.time_step_rank", 2},
                        {"expert_count", 3},
                        {"expert_used_count", 2}},
                       {VECTOR("", "output_norm", WIDTH),
                        VECTOR("012", "attn_norm", WIDTH),
                        VECTOR("012", "post_attention_norm", WIDTH),
                        MATRIX("012", "ffn_gate_inp", WIDTH, 3),
                        MATRIX("012", "ffn_gate_up_exps", WIDTH, FFN + FFN, 3),
                        MATRIX("012", "ffn_down_exps", FFN, WIDTH, 3),
                        MATRIX("0", "attn_qkv", WIDTH, 128),
                        MATRIX("0", "ssm_conv1d", 4, 128),
                        MATRIX("0", "attn_gate", WIDTH, WIDTH),
                        MATRIX("0", "ssm_alpha", WIDTH, 2),
                        MATRIX("0", "ssm_beta", WIDTH, 2),
                        {"0", "ssm_a", {2}},
                        {"0", "ssm_dt.bias", {2}},
                        VECTOR("0", "ssm_norm", HEAD),
                        MATRIX("0", "ssm_out", WIDTH, WIDTH),
                        QUERIES("12", WIDTH + WIDTH),
                        KEYS("12"),
                        MATRIX("12", "attn_v", WIDTH, HEAD),
                        MATRIX("2", "nextn.eh_proj", WIDTH + WIDTH, WIDTH),
                        VECTOR("2", "nextn.enorm", WIDTH),
                        VECTOR("2", "nextn.hnorm", WIDTH),
                        VECTOR("2", "nextn.shared_head_norm", WIDTH)}},
    [FAMILY_LFM2] = {"lfm2",
                     {{"block_count", 2}, {"shortconv.l_cache", 7}},
                     {VECTOR("", "token_embd_norm", WIDTH), DENSE("01"), QUERIES("0", WIDTH),
                      KEYS("0"), MATRIX("0", "attn_v", WIDTH, HEAD),
                      MATRIX("1", "shortconv.in_proj", WIDTH, WIDTH + WIDTH + WIDTH),
                      MATRIX("1", "shortconv.conv", 7, WIDTH),
                      MATRIX("1", "shortconv.out_proj", WIDTH, WIDTH)}},
    [FAMILY_GEMMA4] = {"gemma4",
                       {{"block_count", 3},
                        {"attention.sliding_window", 20},
                        {"attention.sliding_window_pattern", 2},
                        {"attention.shared_kv_layers", 1},
                        {"embedding_length_per_layer_input", 32}},
                       {GEMMA("012"), KEYS("01"), MATRIX("0", "attn_v", WIDTH, HEAD),
                        MATRIX("", "per_layer_token_embd", 96, TOKENS),
                        MATRIX("", "per_layer_model_proj", WIDTH, 96),
                        VECTOR("", "per_layer_proj_norm", 32), MATRIX("012", "inp_gate", WIDTH, 32),
                        MATRIX("012", "proj", 32, WIDTH), VECTOR("012", "post_norm", WIDTH)}},
    [FAMILY_ASSISTANT] = {"gemma4-assistant",
                          {{"block_count", 2},
                           {"attention.sliding_window", 20},
                           {"attention.sliding_window_pattern", 2}},
                          {GEMMA("01"), MATRIX("", "nextn.pre_projection", WIDTH + WIDTH, WIDTH),
                           MATRIX("", "nextn.post_projection", WIDTH, WIDTH)}},
};

static void set_keys(struct metadata *metadata, const struct architecture *architecture,
                     const struct family_key *keys)
{
    for (; keys->name; keys++)
        metadata_set_u32(metadata, architecture_key(architecture, keys->name).text, keys->value);
}

static struct metadata describe(enum family family)
{
    static const struct family_key common[] = {
        {"context_length", 4096},    {"embedding_length", WIDTH},    {"feed_forward_length", FFN},
        {"attention.head_count", 2}, {"attention.head_count_kv", 1}, {NULL, 0}};
    struct metadata metadata = small_vocabulary("gpt-2");
    metadata_set_text(&metadata, "general.architecture", span_of(families[family].architecture));
    metadata_set_text(&metadata, "tokenizer.chat_template", span_of(TEMPLATE));
    const struct architecture *architecture = architecture_of(&metadata, IGNORED_ERROR);
    set_keys(&metadata, architecture, common);
    set_keys(&metadata, architecture, families[family].keys);
    if (family == FAMILY_LFM2)
        metadata_set_i32s(&metadata, "lfm2.attention.head_count_kv", (int32_t[]){1, 0}, 2);
    return metadata;
}

struct tensor_list {
    struct tensor tensors[TENSORS_MAX];
    char names[TENSORS_MAX][64];
    size_t count;
};

static void add_tensor(struct tensor_list *list, const struct family_tensor *from, char layer)
{
    char *name = list->names[list->count];
    if (layer)
        snprintf(name, sizeof list->names[0], "blk.%c.%s", layer, from->name);
    else
        snprintf(name, sizeof list->names[0], "%s", from->name);
    size_t rank = 1 + (from->dims[1] > 0) + (from->dims[2] > 0);
    bool quantized = rank > 1 && from->dims[0] % QUANT_GROUP == 0;
    struct tensor *tensor = &list->tensors[list->count++];
    *tensor = (struct tensor){name, .format = quant_format_of(quantized ? QUANT_Q8_0 : QUANT_F32)};
    assert_true(tensor_set_shape(tensor, from->dims, rank, IGNORED_ERROR));
}

const char *family_model_write(enum family family)
{
    struct tensor_list list = {0};
    add_tensor(&list, &(struct family_tensor)MATRIX("", "token_embd", WIDTH, TOKENS), 0);
    for (const struct family_tensor *tensor = families[family].tensors; tensor->name; tensor++) {
        for (size_t i = 0; i < size_max(strlen(tensor->layers), 1); i++)
            add_tensor(&list, tensor, tensor->layers[i]);
    }
    struct metadata metadata = describe(family);
    struct error error;
    const char *path = scratch_path(families[family].architecture);
    assert_succeeds(random_tensors_write(path, &metadata, list.tensors, list.count, &error),
                    &error);
    metadata_free(&metadata);
    return path;
}
