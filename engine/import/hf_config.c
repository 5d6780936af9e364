/* config.json: the model's architecture, sizes, experts and scales. */
#include <math.h>

#include "engine/base/file.h"
#include "engine/import/hf_model.h"

/* Returns `other` if the config has that key, and otherwise `usual`: families differ in a setting's
 * name. */
static const char *key_or(const struct hf_model *checkpoint, const char *other, const char *usual)
{
    return json_field(checkpoint->settings, other) ? other : usual;
}

/* Dense Granite 4 models declare zero experts, and store their FFN as a shared expert. */
static bool has_zero_experts(const struct hf_model *checkpoint)
{
    const json_t *count = json_field(checkpoint->settings, "num_local_experts");
    return strcmp(checkpoint->type->name, "granitemoehybrid") == 0 && json_is_number(count) &&
           json_number_value(count) == 0;
}

static bool read_type(struct hf_model *c, json_t *config, struct error *error)
{
    c->type = hf_type_of(config, error);
    c->settings = hf_settings_of(config);
    if (!c->type || !hf_type_apply(c->type, c->settings, error))
        return false;
    const char *tie_key = key_or(c, "tie_embedding", "tie_word_embeddings");
    bool is_denied = json_is_false(json_field(config, tie_key));
    c->is_tied = hf_flag(c, tie_key) && !is_denied;
    c->may_be_tied = c->is_tied || (c->settings != config && !is_denied);
    c->architecture =
        architecture_find(span_of(has_zero_experts(c) ? "granite" : c->type->architecture), error);
    return c->architecture != NULL;
}

static bool check_ropeless_layers(const struct hf_model *checkpoint, struct error *error)
{
    size_t period = checkpoint->architecture->no_rope_period;
    const json_t *has_rope = json_field(checkpoint->settings, "no_rope_layers");
    const json_t *interval = json_field(checkpoint->settings, "no_rope_layer_interval");
    bool usual = has_rope || !interval || json_number_value(interval) == (double)period;
    for (size_t i = 0; i < json_array_size(has_rope); i++)
        usual &=
            (json_number_value(json_array_get(has_rope, i)) == 0) == period_includes(period, i);
    return period == 0 || usual ||
           FAIL(error, "no_rope_layers is supported only where one layer in %zu has no RoPE",
                period);
}

static bool check_supported(const struct hf_model *checkpoint, const json_t *config,
                            struct error *error)
{
    const json_t *settings = checkpoint->settings;
    bool gelu = checkpoint->architecture->activation == ACTIVATION_GELU;
    const char *known = gelu ? "gelu_pytorch_tanh" : "silu";
    const char *activation = json_text_field(settings, gelu ? "hidden_activation" : "hidden_act");
    const json_t *quantization = json_field(config, "quantization_config");
    bool is_mxfp4 = strcmp(json_text_field(quantization, "quant_method"), "mxfp4") == 0;
    if (quantization && !(is_mxfp4 && checkpoint->type->experts_interleave))
        return FAIL(error, "a checkpoint that is already quantized is not supported; download the "
                           "BF16 checkpoint or a GGUF file instead");
    if (*activation && strcmp(activation, known) != 0)
        return FAIL(error, "the activation '%s' is not supported; %s models use %s", activation,
                    checkpoint->architecture->name, known);
    if (json_field(settings, "attn_logit_softcapping"))
        return FAIL(error, "capping attention's scores (attn_logit_softcapping) is not supported");
    if (hf_flag(checkpoint, "use_bidirectional_attention") ||
        strcmp(json_text_field(settings, "use_bidirectional_attention"), "all") == 0)
        return FAIL(error, "this is an embedding model, which cannot write text");
    return check_ropeless_layers(checkpoint, error);
}

/* LFM2 may give a width that is then cut to two thirds, scaled and rounded up. */
static bool adjust_ffn_width(struct hf_model *c, struct error *error)
{
    static const char multiplier_key[] = "block_ffn_dim_multiplier";
    double width = floor(2.0 * c->ffn_width / 3), multiplier = 0;
    uint32_t step = 0;
    if (json_field(c->settings, multiplier_key)) {
        if (!json_real_field(c->settings, multiplier_key, &multiplier, error) ||
            !json_count_field(c->settings, "block_multiple_of", &step, error))
            return false;
        width = ceil(floor(width * multiplier) / step) * step;
    }
    if (width < 1 || width > INT32_MAX)
        return FAIL(error, "block_auto_adjust_ff_dim makes the feed-forward width %g", width);
    c->ffn_width = (uint32_t)width;
    return true;
}

static bool read_ffn_width(struct hf_model *c, struct error *error)
{
    const char *key = has_zero_experts(c) ? "shared_intermediate_size"
                                          : key_or(c, "block_ff_dim", "intermediate_size");
    if (c->architecture->experts == EXPERTS_INSTEAD)
        return hf_optional_count(c, key, &c->ffn_width, error);
    bool adjusts = strcmp(c->type->name, "lfm2") == 0 && hf_flag(c, "block_auto_adjust_ff_dim");
    return json_count_field(c->settings, key, &c->ffn_width, error) &&
           (!adjusts || adjust_ffn_width(c, error));
}

static bool read_sizes(struct hf_model *c, const json_t *config, struct error *error)
{
    c->context = 2048;
    if (!json_count_field(c->settings, "vocab_size", &c->tokens, error) ||
        !json_count_field(c->settings, "hidden_size", &c->width, error) ||
        !read_ffn_width(c, error) ||
        !json_count_field(c->settings, "num_hidden_layers", &c->layers, error) ||
        !json_count_field(c->settings, "num_attention_heads", &c->heads, error) ||
        !json_count_field(c->settings, "max_position_embeddings", &c->context, error))
        return false;
    c->kv_heads = c->heads;
    c->head_size = c->width / c->heads;
    return json_count_field(c->settings, "num_key_value_heads", &c->kv_heads, error) &&
           json_count_field(c->settings, "head_dim", &c->head_size, error) &&
           (!c->architecture->assistant ||
            json_count_field(config, "backbone_hidden_size", &c->target_width, error));
}

/* hf_describe_layers replaces the sizes that differ between layers. */
static bool describe_sizes(const struct hf_model *c, struct error *error)
{
    double epsilon = 1e-6;
    if (!json_real_field(c->settings, key_or(c, "rms_norm_eps", "norm_eps"), &epsilon, error))
        return false;
    metadata_set_text(c->metadata, "general.architecture", span_of(c->architecture->name));
    hf_set_count(c, "vocab_size", c->tokens);
    hf_set_count(c, "block_count", c->layers);
    hf_set_count(c, "context_length", c->context);
    hf_set_count(c, "embedding_length", c->width);
    if (c->ffn_width > 0)
        hf_set_count(c, "feed_forward_length", c->ffn_width);
    hf_set_count(c, "attention.head_count", c->heads);
    hf_set_count(c, "attention.head_count_kv", c->kv_heads);
    hf_set_count(c, "attention.key_length", c->global_head_size);
    hf_set_count(c, "attention.value_length", c->global_head_size);
    hf_set_real(c, "attention.layer_norm_rms_epsilon", epsilon);
    if (c->target_width > 0)
        hf_set_count(c, "embedding_length_out", c->target_width);
    return true;
}

static bool read_experts(struct hf_model *c, struct error *error)
{
    const char *count_key = key_or(c, "num_local_experts", "num_experts");
    const char *used_key = key_or(c, "top_k_experts", "num_experts_per_tok");
    const char *width_key = key_or(c, "expert_intermediate_size", "moe_intermediate_size");
    const char *shared_key =
        key_or(c, "shared_intermediate_size", "shared_expert_intermediate_size");
    uint32_t used = 0;
    c->expert_width = c->ffn_width;
    if (!json_count_field(c->settings, count_key, &c->experts, error) ||
        !json_count_field(c->settings, used_key, &used, error) ||
        !json_count_field(c->settings, width_key, &c->expert_width, error) ||
        !hf_optional_count(c, shared_key, &c->shared_expert_width, error) ||
        !hf_optional_count(c, "num_dense_layers", &c->dense_layers, error))
        return false;
    if (c->experts > EXPERTS_MAX)
        return FAIL(error, "%s is more than %d", count_key, EXPERTS_MAX);
    if (used > c->experts)
        return FAIL(error, "%s is more than %s", used_key, count_key);
    if (c->dense_layers > 0 && c->ffn_width == 0)
        return FAIL(error, "intermediate_size is missing");
    hf_set_count(c, "expert_count", c->experts);
    hf_set_count(c, "expert_used_count", used);
    hf_set_count(c, "expert_feed_forward_length", c->expert_width);
    hf_set_flag(c, "expert_weights_norm",
                !c->type->norm_is_optional || hf_flag(c, "norm_topk_prob"));
    if (c->shared_expert_width > 0)
        hf_set_count(c, "expert_shared_feed_forward_length", c->shared_expert_width);
    if (c->architecture->sigmoid_routing) {
        hf_set_count(c, "expert_gating_func", GATING_SIGMOID);
        hf_set_count(c, "leading_dense_block_count", c->dense_layers);
    }
    return true;
}

static bool read_multipliers(const struct hf_model *checkpoint, struct error *error)
{
    static const char *const names[][2] = {
        {"embedding_multiplier", "embedding_scale"},
        {"residual_multiplier", "residual_scale"},
        {"attention_multiplier", "attention.scale"},
        {"logits_scaling", "logit_scale"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        double value = 1;
        if (!json_real_field(checkpoint->settings, names[i][0], &value, error))
            return false;
        hf_set_real(checkpoint, names[i][1], value);
    }
    return true;
}

static bool read_gemma_scales(const struct hf_model *checkpoint, struct error *error)
{
    static const char cap_name[] = "final_logit_softcapping";
    bool scales_scores = !checkpoint->architecture->unscaled_scores;
    double size = 0, cap = 1;
    if ((scales_scores &&
         !json_real_field(checkpoint->settings, "query_pre_attn_scalar", &size, error)) ||
        !json_real_field(checkpoint->settings, cap_name, &cap, error))
        return false;
    if (scales_scores)
        hf_set_real(checkpoint, "attention.scale", 1 / sqrt(size));
    if (json_field(checkpoint->settings, cap_name) && !checkpoint->architecture->assistant)
        hf_set_real(checkpoint, cap_name, cap);
    return true;
}

bool hf_read_config(struct hf_model *checkpoint, json_t *config, struct error *error)
{
    if (!read_type(checkpoint, config, error) || !check_supported(checkpoint, config, error) ||
        !read_sizes(checkpoint, config, error) || !hf_read_layers(checkpoint, error) ||
        !describe_sizes(checkpoint, error) || !hf_read_rope(checkpoint, error))
        return false;
    hf_describe_layers(checkpoint);
    const struct architecture *architecture = checkpoint->architecture;
    bool has_experts =
        architecture->experts == EXPERTS_INSTEAD ||
        (architecture->experts == EXPERTS_BESIDE && hf_flag(checkpoint, "enable_moe_block"));
    return (!has_experts || read_experts(checkpoint, error)) &&
           (!architecture->multipliers || read_multipliers(checkpoint, error)) &&
           (!architecture->scales_embeddings || read_gemma_scales(checkpoint, error));
}

bool hf_explain_unread_config(const struct json_file *config, struct error *error)
{
    static const char infinity[] = "Infinity";
    SCOPED_BUFFER text = {0};
    if (!file_read_text(buffer_text(&config->path), &text, IGNORED_ERROR) ||
        !strstr(buffer_text(&text), infinity))
        return false;
    for (char *at = text.data; (at = strstr(at, infinity));)
        memset(at, '9', strlen(infinity));
    json_auto_t *root = json_parse(buffer_span(&text), JSON_DECODE_INT_AS_REAL, IGNORED_ERROR);
    return root && !hf_type_of(root, error) && json_file_fail(config, error);
}

bool hf_check_config(const char *config_path, struct error *error)
{
    SCOPED(json_file_close) struct json_file config = {0};
    SCOPED(metadata_free) struct metadata metadata = {0};
    struct hf_model checkpoint = {.metadata = &metadata};
    return (json_file_open_path(&config, config_path, error) ||
            hf_explain_unread_config(&config, error)) &&
           (hf_read_config(&checkpoint, config.root, error) || json_file_fail(&config, error));
}
