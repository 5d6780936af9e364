/* config.json: the model's shape and its rotary embedding. Defaults are those of transformers. */
#include "engine/format/checkpoint.h"
#include "kernels/elementary.h"

#define TWO_PI 6.283185307179586

static bool check_supported(const json_t *config, struct error *error)
{
    const char *type = json_text_field(config, "model_type");
    const char *activation = json_text_field(config, "hidden_act");
    if (!*type)
        return FAIL(error, "model_type is missing");
    if (strcmp(type, "llama") != 0)
        return FAIL(error, "the architecture '%s' is not supported; vitro runs llama models", type);
    if (json_field(config, "quantization_config"))
        return FAIL(error, "a checkpoint that is already quantized is not supported; download the "
                           "BF16 checkpoint or a GGUF file instead");
    return !*activation || strcmp(activation, "silu") == 0 ||
           FAIL(error, "the activation '%s' is not supported; vitro knows silu", activation);
}

static bool read_shape(const json_t *config, struct checkpoint_shape *shape, struct error *error)
{
    if (!json_count_field(config, "vocab_size", &shape->tokens, error) ||
        !json_count_field(config, "hidden_size", &shape->width, error) ||
        !json_count_field(config, "intermediate_size", &shape->ffn_width, error) ||
        !json_count_field(config, "num_hidden_layers", &shape->layers, error) ||
        !json_count_field(config, "num_attention_heads", &shape->heads, error))
        return false;
    shape->kv_heads = shape->heads;
    shape->head_size = shape->width / shape->heads;
    shape->is_tied = json_is_true(json_field(config, "tie_word_embeddings"));
    if (!json_count_field(config, "num_key_value_heads", &shape->kv_heads, error) ||
        !json_count_field(config, "head_dim", &shape->head_size, error))
        return false;
    return shape->head_size % 2 == 0 ||
           FAIL(error, "a head of %u values cannot be rotated in pairs", shape->head_size);
}

static bool read_stretch(const json_t *rope, struct rope_stretch *stretch, struct error *error)
{
    if (!json_real_field(rope, "factor", &stretch->factor, error) ||
        !json_real_field(rope, "low_freq_factor", &stretch->low_frequency_factor, error) ||
        !json_real_field(rope, "high_freq_factor", &stretch->high_frequency_factor, error) ||
        !json_real_field(rope, "original_max_position_embeddings", &stretch->original_context,
                         error))
        return false;
    return stretch->high_frequency_factor >= stretch->low_frequency_factor ||
           FAIL(error, "high_freq_factor is less than low_freq_factor");
}

/* transformers 5 moves rope_theta and the fields of rope_scaling into rope_parameters. */
static bool read_rope(const json_t *config, struct metadata *metadata, struct rope_stretch *stretch,
                      struct error *error)
{
    const json_t *rope = json_field(config, "rope_scaling");
    rope = rope ? rope : json_field(config, "rope_parameters");
    stretch->base = 10000;
    double rotated = 1;
    if (!json_real_field(config, "rope_theta", &stretch->base, error) ||
        !json_real_field(rope, "rope_theta", &stretch->base, error) ||
        !json_real_field(config, "partial_rotary_factor", &rotated, error) ||
        !json_real_field(rope, "partial_rotary_factor", &rotated, error))
        return false;
    if (rotated != 1)
        return FAIL(error, "rotating part of a head (partial_rotary_factor) is not supported");
    metadata_set_float(metadata, "llama.rope.freq_base", (float)stretch->base);

    const char *type = json_text_field(rope, json_field(rope, "rope_type") ? "rope_type" : "type");
    if (!*type || strcmp(type, "default") == 0)
        return true;
    if (strcmp(type, "llama3") == 0)
        return read_stretch(rope, stretch, error);
    if (strcmp(type, "linear") != 0)
        return FAIL(error, "the RoPE scaling '%s' is not supported; vitro knows llama3 and linear",
                    type);
    double factor = 0;
    if (!json_real_field(rope, "factor", &factor, error))
        return false;
    metadata_set_text(metadata, "llama.rope.scaling.type", span_of(type));
    metadata_set_float(metadata, "llama.rope.scaling.factor", (float)factor);
    return true;
}

bool checkpoint_read_config(const json_t *config, struct metadata *metadata,
                            struct checkpoint_shape *shape, struct rope_stretch *stretch,
                            struct error *error)
{
    uint32_t context = 2048;
    double epsilon = 1e-6;
    if (!check_supported(config, error) || !read_shape(config, shape, error) ||
        !json_count_field(config, "max_position_embeddings", &context, error) ||
        !json_real_field(config, "rms_norm_eps", &epsilon, error))
        return false;
    metadata_set_text(metadata, "general.architecture", span_of("llama"));
    metadata_set_u32(metadata, "llama.vocab_size", shape->tokens);
    metadata_set_u32(metadata, "llama.block_count", shape->layers);
    metadata_set_u32(metadata, "llama.context_length", context);
    metadata_set_u32(metadata, "llama.embedding_length", shape->width);
    metadata_set_u32(metadata, "llama.feed_forward_length", shape->ffn_width);
    metadata_set_u32(metadata, "llama.attention.head_count", shape->heads);
    metadata_set_u32(metadata, "llama.attention.head_count_kv", shape->kv_heads);
    metadata_set_u32(metadata, "llama.attention.key_length", shape->head_size);
    metadata_set_u32(metadata, "llama.attention.value_length", shape->head_size);
    metadata_set_float(metadata, "llama.attention.layer_norm_rms_epsilon", (float)epsilon);
    metadata_set_u32(metadata, "llama.rope.dimension_count", shape->head_size);
    return read_rope(config, metadata, stretch, error);
}

float rope_stretch_divisor(const struct rope_stretch *stretch, size_t pair, size_t head_size)
{
    double exponent = -2 * (double)pair / (double)head_size;
    double frequency = elementary_exp(exponent * elementary_log(stretch->base));
    double turns = stretch->original_context * frequency / TWO_PI;
    if (turns >= stretch->high_frequency_factor)
        return 1;
    if (turns <= stretch->low_frequency_factor)
        return (float)stretch->factor;
    double kept = (turns - stretch->low_frequency_factor) /
                  (stretch->high_frequency_factor - stretch->low_frequency_factor);
    return (float)(1 / ((1 - kept) / stretch->factor + kept));
}
