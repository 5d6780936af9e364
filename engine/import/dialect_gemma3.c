#include "engine/import/dialect_gemma3.h"

#include "engine/import/ollama_templates.h"
#include "engine/tokenizer/vocabulary.h"

enum { GEMMA3_1B_LAYERS = 26 };

static bool is_from_ollama(const struct metadata *metadata)
{
    static const char *const own_keys[] = {
        "gemma3.mm.tokens_per_image",       "gemma3.rope.global.freq_base",
        "gemma3.rope.local.freq_base",      "tokenizer.ggml.add_padding_token",
        "tokenizer.ggml.add_unknown_token",
    };
    for (size_t i = 0; i < COUNT_OF(own_keys); i++)
        if (metadata_has(metadata, own_keys[i]))
            return true;
    return !metadata_has(metadata, "gemma3.rope.freq_base") ||
           !metadata_has(metadata, "gemma3.attention.layer_norm_rms_epsilon");
}

/* Gives a missing `key` the value of ollama's key for it, or else `value`. */
static bool supply_float(struct metadata *metadata, const char *key, const char *ollama_key,
                         float value, struct error *error)
{
    if (metadata_has(metadata, key))
        return true;
    if (ollama_key && !metadata_get_float(metadata, ollama_key, &value, error))
        return false;
    metadata_set_float(metadata, key, value);
    return true;
}

/* ollama corrects Google's own models, which it knows by their sliding window: 1B declares a cap on
 * its logits that it was not trained with, and the larger ones omit their RoPE scaling. */
static bool correct_settings(struct metadata *metadata, struct error *error)
{
    uint32_t layers = 0, window = 0, context = UINT32_MAX;
    if (!metadata_get_u32(metadata, "gemma3.block_count", &layers, error) ||
        !metadata_get_u32(metadata, "gemma3.attention.sliding_window", &window, error) ||
        !metadata_get_u32(metadata, "gemma3.context_length", &context, error))
        return false;
    if (window >= context)
        return true;
    if (layers == GEMMA3_1B_LAYERS && metadata_has(metadata, "gemma3.final_logit_softcapping"))
        metadata_set_float(metadata, "gemma3.final_logit_softcapping", 0);
    if (layers > GEMMA3_1B_LAYERS && !metadata_has(metadata, "gemma3.rope.scaling.factor")) {
        metadata_set_text(metadata, "gemma3.rope.scaling.type", span_of("linear"));
        metadata_set_float(metadata, "gemma3.rope.scaling.factor", 8);
    }
    return true;
}

static bool supply_settings(struct metadata *metadata, struct error *error)
{
    if (!metadata_has(metadata, "tokenizer.chat_template"))
        metadata_set_text(metadata, "tokenizer.chat_template", span_of(OLLAMA_GEMMA3_TEMPLATE));
    return supply_float(metadata, "gemma3.rope.freq_base", "gemma3.rope.global.freq_base", 1e6F,
                        error) &&
           supply_float(metadata, "gemma3.rope.freq_base_swa", "gemma3.rope.local.freq_base", 1e4F,
                        error) &&
           supply_float(metadata, "gemma3.attention.layer_norm_rms_epsilon", NULL, 1e-6F, error);
}

/* The token that stands for an image has no row in the embedding. */
static void drop_tokens_without_embedding(struct model_file *file)
{
    static const char *const lists[] = {"tokenizer.ggml.tokens", SCORES_KEY,
                                        "tokenizer.ggml.token_type"};
    for (const struct tensor *t = file->tensors; t < file->tensors + file->tensor_count; t++) {
        for (size_t i = 0; strcmp(t->name, "token_embd.weight") == 0 && i < COUNT_OF(lists); i++)
            metadata_truncate(file->metadata, lists[i], t->dims[1]);
    }
}

bool dialect_translate_gemma3(struct model_file *file,
                              const struct architecture *architecture UNUSED, struct error *error)
{
    struct metadata *metadata = file->metadata;
    /* SentencePiece's default is a space before each stretch of text, and Gemma has none. */
    if (!metadata_has(metadata, SPACE_PREFIX_KEY))
        metadata_set_bool(metadata, SPACE_PREFIX_KEY, false);
    if (file->tensor_count == 0)
        return true;
    drop_tokens_without_embedding(file);
    return !is_from_ollama(metadata) ||
           (correct_settings(metadata, error) && supply_settings(metadata, error));
}
