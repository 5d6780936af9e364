#include "engine/model/architecture.h"

#include <stdio.h>

#include "engine/gguf/side_file.h"
#include "engine/gguf/unsupported.h"

#define QWEN3 .global_period = 1, .rope_neox = true, .head_norms = true
#define QWEN35                                                                    \
    QWEN3, .ffn_norm = "post_attention_norm", .recurrent_mixer = MIXER_DELTA_NET, \
           .attention_gate = GATE_BY_ELEMENT, .norms_add_one = true, .partial_rope = true
#define GEMMA                                                                                 \
    .global_period = 6, .activation = ACTIVATION_GELU, .rope_neox = true, .local_rope = true, \
    .head_norms = true, .post_norms = true, .scales_embeddings = true
#define GEMMA4                                                                      \
    GEMMA, .experts = EXPERTS_BESIDE, .value_norms = true, .unscaled_scores = true, \
           .scaled_layers = true
#define LFM QWEN3, .recurrent_mixer = MIXER_SHORT_CONV

static const struct architecture architectures[] = {
    {.name = "llama"},
    {"mistral3", .query_temperature = true},
    {"qwen2", .global_period = 1, .rope_neox = true},
    {"qwen3", QWEN3},
    {"qwen3moe", QWEN3, .experts = EXPERTS_INSTEAD, .total_expert_width = true},
    {"qwen3vl", QWEN3},
    {"qwen3vlmoe", QWEN3, .experts = EXPERTS_INSTEAD},
    {"qwen35", QWEN35},
    {"qwen35moe", QWEN35, .experts = EXPERTS_INSTEAD},
    {"gemma3", GEMMA, .width_scaled_layers = 62 /* 27B */, .norms_add_one = true},
    {"gemma4", GEMMA4},
    {"gemma4-assistant", GEMMA4, .assistant = true},
    {"gpt-oss", .ffn_norm = "post_attention_norm", .global_period = 2,
     .activation = ACTIVATION_CLAMPED_SILU, .experts = EXPERTS_INSTEAD, .rope_neox = true,
     .unrounded_yarn = true, .sinks = true},
    {"lfm2", LFM, .output_norm = "token_embd_norm"},
    {"lfm2moe", LFM, .output_norm = "token_embd_norm", .experts = EXPERTS_INSTEAD,
     .sigmoid_routing = true},
    {"lfm3", LFM, .attention_gate = GATE_BY_HEAD, .local_rope = true, .post_norms = true},
    {"phi3", .rope_neox = true, .fused = true, .partial_rope = true},
    {"smollm3", .global_period = 1, .no_rope_period = 4},
    {"granite", .global_period = 1, .multipliers = true},
    {"granitemoe", .global_period = 1, .experts = EXPERTS_INSTEAD, .multipliers = true},
};

const struct architecture *architecture_find(struct span name, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        if (span_equals(name, architectures[i].name))
            return &architectures[i];
    SCOPED_BUFFER known = {0};
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        if (!architectures[i].assistant)
            buffer_printf(&known, "%s%s", i > 0 ? ", " : "", architectures[i].name);
    }
    return FAIL_NULL(error, "the architecture \"%.*s\" is not supported; vitro runs %s",
                     SPAN_ARGUMENTS(name), buffer_text(&known));
}

const struct architecture *architecture_of(const struct metadata *metadata, struct error *error)
{
    struct span name = {0};
    if (!side_file_refuse(metadata, error) || !unsupported_refuse(metadata, error) ||
        !metadata_get_text(metadata, "general.architecture", &name, error))
        return NULL;
    if (name.data)
        return architecture_find(name, error);
    return FAIL_NULL(error, "not a language model: it names no architecture");
}

struct metadata_key architecture_key(const struct architecture *architecture, const char *name)
{
    struct metadata_key key;
    snprintf(key.text, sizeof key.text, "%s.%s", architecture->name, name);
    return key;
}
