#include "engine/import/hf_types.h"

#include "engine/base/text.h"
#include "engine/gguf/unsupported.h"

/* transformers leaves out of a nested config whatever has its default value. */
#define GEMMA_DEFAULTS                                                                \
    "\"hidden_size\": 2304, \"intermediate_size\": 9216, \"num_attention_heads\": 8," \
    "\"num_key_value_heads\": 4, \"head_dim\": 256, \"tie_word_embeddings\": true,"   \
    "\"sliding_window_pattern\": 6"
#define GEMMA4_DEFAULTS                                                                  \
    GEMMA_DEFAULTS ", \"vocab_size\": 262144, \"num_hidden_layers\": 30,"                \
                   "\"global_head_dim\": 512, \"rope_parameters\": {\"full_attention\":" \
                   "{\"rope_type\": \"proportional\", \"partial_rotary_factor\": 0.25,"  \
                   "\"rope_theta\": 1e6}}"
#define GEMMA4_FIRST \
    GEMMA4_DEFAULTS ", \"max_position_embeddings\": 131072, \"sliding_window\": 512"
#define GEMMA4_UNIFIED \
    GEMMA4_DEFAULTS ", \"max_position_embeddings\": 262144, \"sliding_window\": 1024"
#define QWEN_DEFAULTS \
    "\"max_position_embeddings\": 32768, \"sliding_window\": 4096, \"max_window_layers\": 28"
#define QWEN3VL_DEFAULTS \
    "\"max_position_embeddings\": 128000, \"rope_theta\": 5e5, \"mrope_section\": [24, 20, 20]"
#define QWEN35_DEFAULTS                                                                       \
    "\"max_position_embeddings\": 32768, \"head_dim\": 256, \"partial_rotary_factor\": 0.25," \
    "\"mrope_section\": [11, 11, 10], \"full_attention_interval\": 4"
#define LFM_DEFAULTS                                                                \
    "\"max_position_embeddings\": 128000, \"rope_theta\": 1e6, \"norm_eps\": 1e-5," \
    "\"tie_word_embeddings\": true"

static const struct hf_type types[] = {
    {"llama", "llama", .defaults = "{}"},
    {"mistral", "llama", .window = WINDOW_ALL,
     .defaults = "{\"num_key_value_heads\": 8, \"max_position_embeddings\": 131072,"
                 "\"sliding_window\": 4096}"},
    {"ministral3", "mistral3", .window = WINDOW_ALL,
     .defaults = "{\"num_key_value_heads\": 8, \"head_dim\": 128, \"rms_norm_eps\": 1e-5,"
                 "\"max_position_embeddings\": 262144, \"rope_parameters\": {\"type\": \"yarn\","
                 "\"rope_theta\": 1e6, \"factor\": 16, \"original_max_position_embeddings\": 16384,"
                 "\"mscale\": 1, \"mscale_all_dim\": 1, \"llama_4_scaling_beta\": 0.1}}"},
    {"qwen2", "qwen2", "{" QWEN_DEFAULTS "}", .window = WINDOW_LATE, .window_is_optional = true},
    {"qwen3", "qwen3", "{\"head_dim\": 128," QWEN_DEFAULTS "}", .window = WINDOW_LATE,
     .window_is_optional = true},
    {"qwen3_moe", "qwen3moe",
     "{\"num_key_value_heads\": 4, \"num_experts_per_tok\": 8," QWEN_DEFAULTS "}",
     .window = WINDOW_ALL, .window_is_optional = true, .norm_is_optional = true},
    {"qwen3_vl", "qwen3vl", .defaults = "{\"head_dim\": 128," QWEN3VL_DEFAULTS "}"},
    {"qwen3_vl_moe", "qwen3vlmoe", "{" QWEN3VL_DEFAULTS "}", .experts_are_columns = true},
    {"qwen3_5", "qwen35", .defaults = "{\"num_key_value_heads\": 4," QWEN35_DEFAULTS "}"},
    {"qwen3_5_moe", "qwen35moe", .defaults = "{\"num_key_value_heads\": 2," QWEN35_DEFAULTS "}"},
    {"gemma3", "gemma3", .window = WINDOW_PERIODIC,
     .defaults = "{\"vocab_size\": 262208, \"num_hidden_layers\": 26, \"rope_theta\": 1e6,"
                 "\"max_position_embeddings\": 131072, \"query_pre_attn_scalar\": 256,"
                 "\"sliding_window\": 4096," GEMMA_DEFAULTS "}"},
    {"gemma4", "gemma4", "{\"hidden_size_per_layer_input\": 256," GEMMA4_FIRST "}",
     .window = WINDOW_PERIODIC},
    {"gemma4_unified", "gemma4", "{" GEMMA4_UNIFIED "}", .window = WINDOW_PERIODIC},
    {"gemma4_assistant", "gemma4-assistant", "{" GEMMA4_FIRST "}", .window = WINDOW_PERIODIC},
    {"gemma4_unified_assistant", "gemma4-assistant", "{" GEMMA4_UNIFIED "}",
     .window = WINDOW_PERIODIC},
    {"gpt_oss", "gpt-oss",
     "{\"num_key_value_heads\": 8, \"head_dim\": 64, \"rms_norm_eps\": 1e-5,"
     "\"max_position_embeddings\": 131072, \"sliding_window\": 128, \"sliding_window_pattern\": 2,"
     "\"rope_theta\": 150000, \"rope_parameters\": {\"rope_type\": \"yarn\", \"factor\": 32,"
     "\"truncate\": false, \"original_max_position_embeddings\": 4096}}",
     .fixed = "{\"swiglu_limit\": 7, \"swiglu_alpha\": 1.702}", .window = WINDOW_PERIODIC,
     .experts_are_columns = true, .experts_interleave = true},
    {"lfm2", "lfm2",
     "{\"num_key_value_heads\": 8, \"conv_L_cache\": 3, \"block_auto_adjust_ff_dim\": true,"
     "\"block_ffn_dim_multiplier\": 1, \"block_multiple_of\": 256," LFM_DEFAULTS "}",
     .fixed = "{\"conv_bias\": false}"},
    {"lfm2_moe", "lfm2moe",
     "{\"num_key_value_heads\": 8, \"conv_L_cache\": 3, \"num_dense_layers\": 2,"
     "\"use_expert_bias\": true, \"norm_topk_prob\": true," LFM_DEFAULTS "}",
     .fixed = "{\"conv_bias\": false, \"routed_scaling_factor\": 1}", .norm_is_optional = true},
    {"lfm3", "lfm3",
     "{\"num_key_value_heads\": 4, \"head_dim\": 128, \"conv_L_cache\": 7, \"sliding_window\": 256,"
     "\"rope_parameters\": {\"full_attention\": {\"rope_type\": \"proportional\","
     "\"partial_rotary_factor\": 0.5}}," LFM_DEFAULTS "}",
     .fixed = "{\"conv_bias\": false, \"use_sandwich_norm\": true, \"use_attention_gate\": true}",
     .window = WINDOW_LISTED},
    {"phi3", "phi3", .window = WINDOW_ALL,
     .defaults = "{\"max_position_embeddings\": 4096, \"original_max_position_embeddings\": 4096,"
                 "\"rms_norm_eps\": 1e-5}"},
    {"smollm3", "smollm3",
     "{\"num_key_value_heads\": 4, \"max_position_embeddings\": 32768, \"rope_theta\": 2e6,"
     "\"tie_word_embeddings\": true}",
     .window = WINDOW_ROPELESS, .window_is_optional = true},
    {"granite", "granite", .defaults = "{}"},
    {"granitemoe", "granitemoe", .defaults = "{}"},
    {"granitemoeshared", "granitemoe", .defaults = "{}"},
    {"granitemoehybrid", "granitemoe", .defaults = "{}"},
};

json_t *hf_settings_of(const json_t *config)
{
    json_t *nested = json_field(config, "text_config");
    return json_is_object(nested) ? nested : (json_t *)config;
}

/* Granite's hybrid type also serves models that have only attention. */
static bool has_mamba(const char *name, const json_t *settings)
{
    static const char *const families[] = {"mamba2", "nemotron_h", "falcon_h1", "bamba", "zamba2"};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (text_after(name, families[i]))
            return true;
    if (strcmp(name, "granitemoehybrid") != 0)
        return false;
    const json_t *layers = json_field(settings, "layer_types");
    bool found = json_array_size(layers) == 0;
    for (size_t i = 0; i < json_array_size(layers); i++) {
        struct span layer = json_span(json_array_get(layers, i));
        found |= !span_equals(layer, "attention") && !span_equals(layer, "full_attention");
    }
    return found;
}

static bool is_named(const struct hf_type *type, const char *name)
{
    const char *suffix = text_after(name, type->name);
    return suffix && (!*suffix || strcmp(suffix, "_text") == 0);
}

const struct hf_type *hf_type_of(const json_t *config, struct error *error)
{
    const json_t *settings = hf_settings_of(config);
    const char *name = json_text_field(config, "model_type");
    /* This one only joins a vision model to a language model of another type. */
    if (strcmp(name, "mistral3") == 0)
        name = json_text_field(settings, "model_type");
    if (!*name)
        return FAIL_NULL(error, "model_type is missing");
    if (has_mamba(name, settings))
        return FAIL_NULL(error, "the architecture '%s' " UNSUPPORTED_MAMBA, name);
    if (json_field(settings, "kv_lora_rank"))
        return FAIL_NULL(error, "the architecture '%s' " UNSUPPORTED_MLA, name);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (is_named(&types[i], name))
            return &types[i];
    SCOPED_BUFFER known = {0};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        buffer_printf(&known, "%s%s", i > 0 ? ", " : "", types[i].name);
    return FAIL_NULL(error, "the architecture '%s' is not supported; vitro runs %s", name,
                     buffer_text(&known));
}

bool hf_type_apply(const struct hf_type *type, json_t *settings, struct error *error)
{
    json_auto_t *defaults = json_parse(span_of(type->defaults), JSON_DECODE_INT_AS_REAL, error);
    json_auto_t *fixed =
        json_parse(span_of(type->fixed ? type->fixed : "{}"), JSON_DECODE_INT_AS_REAL, error);
    if (!fixed || json_object_update_missing(settings, defaults) != 0)
        return FAIL_MEMORY(error);
    const char *key;
    json_t *value;
    json_object_foreach(fixed, key, value) {
        if (json_field(settings, key) && !json_equal(json_field(settings, key), value))
            return FAIL(error, "this value of %s is not supported in a %s model", key,
                        type->architecture);
    }
    return true;
}
