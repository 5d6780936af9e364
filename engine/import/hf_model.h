/* Reads a folder that transformers saved, translating its settings to GGUF's keys and its tensors
 * to GGUF's names. */
#pragma once

#include "engine/base/json_file.h"
#include "engine/gguf/model_file.h"
#include "engine/model/architecture.h"

/* Whether vitro supports the model of a config.json; checked before weights are downloaded. */
bool hf_check_config(const char *config_path, struct error *error);

/* Llama 3's scaling of the low RoPE frequencies. A factor of zero means that there is none. */
struct llama3_scaling {
    double base, factor, low_frequency_factor, high_frequency_factor, original_context;
};

/* The parsed config.json. It points into that document. */
struct hf_model {
    struct metadata *metadata;
    const struct architecture *architecture;
    json_t *settings; /* the language model's, with the defaults filled in */
    uint32_t tokens, width, ffn_width, layers, heads, kv_heads, head_size, context, rope_size;
    uint32_t experts, expert_width;
    bool is_tied;
    struct llama3_scaling llama3;
    const json_t *long_factors, *short_factors; /* LongRoPE's, or null */
};

/* These set the architecture's key of that name. */
static inline void hf_set_count(const struct hf_model *checkpoint, const char *name, uint32_t value)
{
    metadata_set_u32(checkpoint->metadata, architecture_key(checkpoint->architecture, name).text,
                     value);
}

static inline void hf_set_real(const struct hf_model *checkpoint, const char *name, double value)
{
    metadata_set_float(checkpoint->metadata, architecture_key(checkpoint->architecture, name).text,
                       (float)value);
}

/* Fills in a checkpoint that has only its metadata, and sets the architecture's keys there. */
bool hf_read_config(struct hf_model *checkpoint, json_t *config, struct error *error);
bool hf_read_rope(struct hf_model *checkpoint, struct error *error);

bool hf_read_weights(const struct hf_model *checkpoint, struct model_file *file,
                     struct error *error);

/* The divisors of the frequencies, if the scaling has any. */
bool hf_add_rope_tensors(const struct hf_model *checkpoint, struct model_file *file,
                         struct error *error);

/* From tokenizer.json, for an embedding matrix of `token_count` rows. */
bool hf_read_tokenizer(const json_t *tokenizer, size_t token_count, struct metadata *metadata,
                       struct error *error);

/* The BOS and EOS tokens, the chat template and the sampling defaults, from the folder's optional
 * files. The tokenizer must have been read. */
bool hf_read_chat(const char *folder, const struct json_file *config, struct metadata *metadata,
                  struct error *error);
