#include "engine/import/dialects.h"

#include <stdlib.h>

#include "engine/base/text.h"
#include "engine/import/dialect_gemma3.h"
#include "engine/import/dialect_mtp.h"
#include "engine/import/ollama_templates.h"
#include "engine/model/architecture.h"

#define ARCHITECTURE_KEY "general.architecture"
#define PRETOKENIZER_KEY "tokenizer.ggml.pre"

enum { LLAMA3_EOT_ID = 128009 };

static bool is_unset(const struct metadata *metadata, const char *key)
{
    return metadata_text_is(metadata, key, "") || metadata_text_is(metadata, key, "default");
}

static void supply_text(struct metadata *metadata, const char *key, const char *value)
{
    if (is_unset(metadata, key))
        metadata_set_text(metadata, key, span_of(value));
}

static void rename_architecture(struct metadata *metadata, const char *from, const char *to)
{
    metadata_set_text(metadata, ARCHITECTURE_KEY, span_of(to));
    for (size_t i = 0; i < metadata->count; i++) {
        const char *rest = text_after(metadata->entries[i].key, from);
        if (!rest || *rest != '.')
            continue;
        SCOPED_BUFFER key = {0};
        buffer_printf(&key, "%s%s", to, rest);
        metadata->failed |= key.failed;
        metadata_rename(metadata, metadata->entries[i].key, buffer_text(&key));
    }
}

/* `from` and `to` are what follows the layer's number, or else whole names. */
static bool rename_tensors(struct model_file *file, const char *from, const char *to,
                           struct error *error)
{
    for (struct tensor *t = file->tensors; t < file->tensors + file->tensor_count; t++) {
        const char *dot =
            text_after(t->name, "blk.") ? strchr(t->name + strlen("blk."), '.') : NULL;
        const char *role = dot ? dot + 1 : t->name;
        if (strcmp(role, from) == 0 &&
            !tensor_rename(t, error, "%.*s%s", (int)(role - t->name), t->name, to))
            return false;
    }
    return true;
}

/* Sets a key to the number of rows of a tensor, if there is that tensor. */
static void set_from_row_count(struct model_file *file, const char *key, const char *tensor_name)
{
    for (const struct tensor *t = file->tensors; t < file->tensors + file->tensor_count; t++) {
        if (strcmp(t->name, tensor_name) == 0)
            metadata_set_u32(file->metadata, key, (uint32_t)size_min(t->dims[1], UINT32_MAX));
    }
}

/* ollama spells the architecture "gptoss". */
static bool translate_ollama_gpt_oss(struct model_file *file, struct error *error)
{
    rename_architecture(file->metadata, "gptoss", "gpt-oss");
    supply_text(file->metadata, "gpt-oss.rope.scaling.type", "yarn");
    set_from_row_count(file, "gpt-oss.expert_feed_forward_length", "blk.0.ffn_gate_exps.weight");
    return rename_tensors(file, "attn_out.weight", "attn_output.weight", error) &&
           rename_tensors(file, "attn_out.bias", "attn_output.bias", error) &&
           rename_tensors(file, "attn_sinks", "attn_sinks.weight", error) &&
           rename_tensors(file, "ffn_norm.weight", "post_attention_norm.weight", error);
}

static bool translate_gpt_oss(struct model_file *file,
                              const struct architecture *architecture UNUSED,
                              struct error *error UNUSED)
{
    supply_text(file->metadata, PRETOKENIZER_KEY, "gpt-4o");
    return true;
}

static bool translate_gemma4(struct model_file *file,
                             const struct architecture *architecture UNUSED, struct error *error)
{
    return rename_tensors(file, "ffn_gate_inp.per_expert_scale", "ffn_down_exps.scale", error);
}

/* ollama's feed_forward_length is the one before block_auto_adjust_ff_dim, so a tensor gives it
 * instead. */
static bool translate_lfm2(struct model_file *file, const struct architecture *architecture,
                           struct error *error)
{
    bool is_from_ollama = false;
    for (size_t i = 0; i < file->tensor_count; i++)
        is_from_ollama |= strcmp(file->tensors[i].name, "output_norm.weight") == 0;
    if (!is_from_ollama)
        return true;
    supply_text(file->metadata, PRETOKENIZER_KEY, "lfm2");
    set_from_row_count(file, architecture_key(architecture, "feed_forward_length").text,
                       "blk.0.ffn_gate.weight");
    return rename_tensors(file, "output_norm.weight", "token_embd_norm.weight", error);
}

static bool translate_mistral3(struct model_file *file,
                               const struct architecture *architecture UNUSED,
                               struct error *error UNUSED)
{
    static const char type_key[] = "mistral3.rope.scaling.type";
    static const char *const keys[][2] = {
        {"mistral3.rope.scaling.beta_fast", "mistral3.rope.scaling.yarn_beta_fast"},
        {"mistral3.rope.scaling.beta_slow", "mistral3.rope.scaling.yarn_beta_slow"},
        {"mistral3.rope.scaling.mscale_all_dim", "mistral3.rope.scaling.yarn_log_multiplier"},
        {"mistral3.rope.scaling_beta", "mistral3.attention.temperature_scale"},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        metadata_rename(file->metadata, keys[i][0], keys[i][1]);
    if (metadata_has(file->metadata, type_key))
        supply_text(file->metadata, type_key, "none");
    supply_text(file->metadata, PRETOKENIZER_KEY, "tekken");
    return true;
}

static bool translate_qwen3vl_moe(struct model_file *file, const struct architecture *architecture,
                                  struct error *error UNUSED)
{
    struct metadata_key key = architecture_key(architecture, "expert_feed_forward_length");
    if (!metadata_has(file->metadata, key.text))
        set_from_row_count(file, key.text, "blk.0.ffn_gate_exps.weight");
    return true;
}

/* ollama lists the KV heads by layer, with zero for a recurrent layer. This makes that one count
 * and a list of flags. */
static bool collapse_kv_heads(struct metadata *metadata, const struct architecture *architecture,
                              size_t added_layers, struct error *error)
{
    struct metadata_key key = architecture_key(architecture, "attention.head_count_kv");
    const struct metadata_entry *entry = metadata_find(metadata, key.text);
    int32_t *counts, most = 0;
    size_t layers;
    if (!entry || !entry->is_array)
        return true;
    if (!metadata_get_i32s(metadata, key.text, &counts, &layers, error))
        return false;
    SCOPED_BUFFER flags = {0};
    for (size_t i = 0; i < layers + added_layers; i++) {
        buffer_append(&flags, &(bool){i < layers && counts[i] == 0}, 1);
        most = i < layers && counts[i] > most ? counts[i] : most;
    }
    free(counts);
    metadata_set_u32(metadata, key.text, (uint32_t)most);
    metadata_set_stored(metadata, architecture_key(architecture, "attention.recurrent_layers").text,
                        VALUE_BOOL, true, flags.size, buffer_span(&flags));
    return !flags.failed || FAIL_MEMORY(error);
}

static bool translate_qwen35(struct model_file *file, const struct architecture *architecture,
                             struct error *error)
{
    bool has_head = dialect_has_mtp(file, architecture);
    if (!collapse_kv_heads(file->metadata, architecture, has_head, error) ||
        !rename_tensors(file, "ssm_dt", "ssm_dt.bias", error) ||
        (has_head && !dialect_translate_mtp(file, architecture, error)))
        return false;
    model_file_drop_tensors(file, "mtp.");
    return true;
}

/* A hybrid with only attention layers is plain Granite. One with a Mamba layer, which has no KV
 * heads, keeps its architecture and is refused later. */
static void translate_granite_hybrid(struct metadata *metadata)
{
    static const char key[] = "granitehybrid.attention.head_count_kv";
    uint32_t kv_heads = 0, experts = 0;
    int32_t *counts;
    size_t layers;
    /* The key is either a number or a list. */
    metadata_get_u32(metadata, key, &kv_heads, IGNORED_ERROR);
    metadata_get_i32s(metadata, key, &counts, &layers, IGNORED_ERROR);
    bool all_attend = kv_heads > 0 || layers > 0;
    for (size_t i = 0; i < layers; i++)
        all_attend &= counts[i] > 0;
    free(counts);
    metadata_get_u32(metadata, "granitehybrid.expert_count", &experts, IGNORED_ERROR);
    if (all_attend)
        rename_architecture(metadata, "granitehybrid", experts > 0 ? "granitemoe" : "granite");
}

/* Llama 3 was first converted before GGUF had a key for the pre-tokenizer. */
static bool supply_llama3_pretokenizer(struct metadata *metadata, struct error *error)
{
    if (!metadata_text_is(metadata, "tokenizer.ggml.model", "gpt2") ||
        !is_unset(metadata, PRETOKENIZER_KEY))
        return true;
    struct span *tokens;
    size_t count;
    if (!metadata_get_texts(metadata, "tokenizer.ggml.tokens", &tokens, &count, error))
        return false;
    if (count > LLAMA3_EOT_ID && span_equals(tokens[LLAMA3_EOT_ID], "<|eot_id|>"))
        metadata_set_text(metadata, PRETOKENIZER_KEY, span_of("llama-bpe"));
    free(tokens);
    return true;
}

static const struct dialect {
    const char *architecture;
    bool (*translate)(struct model_file *, const struct architecture *, struct error *);
    const char *chat_template; /* for a file that has none; may be null */
} dialects[] = {
    {"gemma3", dialect_translate_gemma3, NULL},
    {"gemma4", translate_gemma4, OLLAMA_GEMMA4_TEMPLATE},
    {"gpt-oss", translate_gpt_oss, OLLAMA_GPT_OSS_TEMPLATE},
    {"lfm2", translate_lfm2, OLLAMA_LFM2_TEMPLATE},
    {"lfm2moe", translate_lfm2, OLLAMA_LFM2_TEMPLATE},
    {"mistral3", translate_mistral3, OLLAMA_MISTRAL3_TEMPLATE},
    {"qwen3vl", NULL, NULL},
    {"qwen3vlmoe", translate_qwen3vl_moe, NULL},
    {"qwen35", translate_qwen35, OLLAMA_QWEN35_TEMPLATE},
    {"qwen35moe", translate_qwen35, OLLAMA_QWEN35_TEMPLATE},
};

/* Other converters set general.name, and a file of theirs without a template is a base model. */
static void supply_template(struct metadata *metadata, const char *source)
{
    static const char key[] = "tokenizer.chat_template";
    if (!source || !metadata_text_is(metadata, key, "") ||
        !metadata_text_is(metadata, "general.name", ""))
        return;
    /* Only the small Gemmas have per-layer embeddings. The loader reports a malformed value. */
    uint32_t per_layer = 0;
    metadata_get_u32(metadata, "gemma4.embedding_length_per_layer_input", &per_layer,
                     IGNORED_ERROR);
    metadata_set_text(metadata, key,
                      span_of(per_layer > 0 ? OLLAMA_GEMMA4_SMALL_TEMPLATE : source));
}

static bool apply_dialect(struct model_file *file, const struct dialect *dialect,
                          struct error *error)
{
    /* ollama keeps the vision and audio encoders in the same file. */
    static const char *const encoders[] = {"v.", "a.", "mm.", "model.vision_tower."};
    for (size_t i = 0; i < COUNT_OF(encoders); i++)
        model_file_drop_tensors(file, encoders[i]);
    supply_template(file->metadata, dialect->chat_template);
    const struct architecture *architecture =
        architecture_find(span_of(dialect->architecture), error);
    return architecture && (!dialect->translate || dialect->translate(file, architecture, error));
}

bool dialect_translate(struct model_file *file, struct error *error)
{
    struct metadata *metadata = file->metadata;
    /* These two rename the architecture, so they come before the table. */
    if (metadata_text_is(metadata, ARCHITECTURE_KEY, "granitehybrid"))
        translate_granite_hybrid(metadata);
    if (metadata_text_is(metadata, ARCHITECTURE_KEY, "gptoss") &&
        !translate_ollama_gpt_oss(file, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(dialects); i++) {
        if (metadata_text_is(metadata, ARCHITECTURE_KEY, dialects[i].architecture) &&
            !apply_dialect(file, &dialects[i], error))
            return false;
    }
    return supply_llama3_pretokenizer(metadata, error) && (!metadata->failed || FAIL_MEMORY(error));
}
