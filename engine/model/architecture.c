#include "engine/model/architecture.h"

#include <stdio.h>

#include "engine/gguf/side_file.h"

static const struct architecture architectures[] = {
    {.name = "llama"},
    {"qwen2", .global_period = 1, .rope_halves = true},
    {"qwen3", .global_period = 1, .rope_halves = true, .head_norms = true},
    {"qwen3moe", .global_period = 1, .rope_halves = true, .head_norms = true, .experts = true},
    {"gemma3", .global_period = 6, .rope_halves = true, .local_rope = true, .head_norms = true,
     .branch_norms = true, .gelu = true, .root_scaled = true, .norms_add_one = true},
    {"phi3", .rope_halves = true, .fused = true, .partial_rope = true},
    {"smollm3", .global_period = 1, .ropeless_period = 4},
    {"granite", .global_period = 1, .multipliers = true},
};

const struct architecture *architecture_find(struct span name, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        if (span_equals(name, architectures[i].name))
            return &architectures[i];
    SCOPED_BUFFER known = {0};
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        buffer_printf(&known, "%s%s", i > 0 ? ", " : "", architectures[i].name);
    return FAIL_NULL(error, "the architecture \"%.*s\" is not supported; vitro runs %s",
                     SPAN_ARGUMENTS(name), buffer_text(&known));
}

const struct architecture *architecture_of(const struct metadata *metadata, struct error *error)
{
    struct span name = {0};
    if (!side_file_refuse(metadata, error) ||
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
