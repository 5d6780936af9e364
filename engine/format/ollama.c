#include "engine/format/ollama.h"

#include <stdlib.h>

/* Only the larger models, from 4B up, have their positions scaled. */
static const uint32_t UNSCALED_LAYERS_MAX = 26;

/* Gemma has no system role: that text opens the first turn. */
static const char CHAT_TEMPLATE[] =
    "{{ bos_token }}"
    "{% set has_system = messages[0].role == 'system' %}"
    "{% for message in (messages[1:] if has_system else messages) %}"
    "{{ '<start_of_turn>' ~ ('model' if message.role == 'assistant' else message.role) ~ '\\n' }}"
    "{% if has_system and loop.first %}{{ messages[0].content ~ '\\n\\n' }}{% endif %}"
    "{{ message.content | trim }}{{ '<end_of_turn>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<start_of_turn>model\\n' }}{% endif %}";

/* For a file without the usual key for RoPE's base, which the usual converter never omits. */
static bool supply_settings(struct metadata *metadata, struct error *error)
{
    uint32_t layers = 0;
    float global_base = 1e6F, local_base = 1e4F;
    if (!metadata_get_u32(metadata, "gemma3.block_count", &layers, error) ||
        !metadata_get_float(metadata, "gemma3.rope.global.freq_base", &global_base, error) ||
        !metadata_get_float(metadata, "gemma3.rope.local.freq_base", &local_base, error))
        return false;
    metadata_set_float(metadata, "gemma3.rope.freq_base", global_base);
    metadata_set_float(metadata, "gemma3.rope.freq_base_swa", local_base);
    if (layers > UNSCALED_LAYERS_MAX && !metadata_has(metadata, "gemma3.rope.scaling.factor")) {
        metadata_set_text(metadata, "gemma3.rope.scaling.type", span_of("linear"));
        metadata_set_float(metadata, "gemma3.rope.scaling.factor", 8);
    }
    if (!metadata_has(metadata, "tokenizer.chat_template"))
        metadata_set_text(metadata, "tokenizer.chat_template", span_of(CHAT_TEMPLATE));
    return true;
}

static void drop_image_tensors(struct model_file *file)
{
    size_t kept = 0;
    for (size_t i = 0; i < file->tensor_count; i++) {
        const char *name = file->tensors[i].name;
        if (strncmp(name, "v.", 2) == 0 || strncmp(name, "mm.", 3) == 0)
            free((char *)name);
        else
            file->tensors[kept++] = file->tensors[i];
    }
    file->tensor_count = kept;
}

/* The token that stands for an image has no row in the embedding. */
static void drop_spare_tokens(struct model_file *file)
{
    static const char *const lists[] = {"tokenizer.ggml.tokens", "tokenizer.ggml.scores",
                                        "tokenizer.ggml.token_type"};
    for (const struct tensor *t = file->tensors; t < file->tensors + file->tensor_count; t++) {
        for (size_t i = 0; strcmp(t->name, "token_embd.weight") == 0 && i < COUNT_OF(lists); i++)
            metadata_truncate(file->metadata, lists[i], t->dims[1]);
    }
}

bool ollama_standardize(struct model_file *file, struct error *error)
{
    struct metadata *metadata = file->metadata;
    if (!metadata_has(metadata, "gemma3.block_count") || file->tensor_count == 0)
        return true;
    drop_image_tensors(file);
    drop_spare_tokens(file);
    if (!metadata_has(metadata, "gemma3.rope.freq_base") && !supply_settings(metadata, error)) {
        error_prefix(error, "%s", file->path);
        return false;
    }
    if (!metadata_has(metadata, "gemma3.attention.layer_norm_rms_epsilon"))
        metadata_set_float(metadata, "gemma3.attention.layer_norm_rms_epsilon", 1e-6F);
    return !metadata->failed || FAIL_MEMORY(error);
}
