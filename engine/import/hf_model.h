/* Reads a folder that transformers saved, translating its settings to GGUF's keys and its tensors
 * to GGUF's names. */
#pragma once

#include "engine/base/json_file.h"
#include "engine/gguf/model_file.h"
#include "engine/import/hf_types.h"
#include "engine/model/architecture.h"

/* Whether vitro supports the model of a config.json; checked before weights are downloaded. */
bool hf_check_config(const char *config_path, struct error *error);

/* Improves the error after a config.json failed to parse. Those of Mamba models hold Python's
 * Infinity, which is not JSON; the error then says that the model is not supported. Always returns
 * false. */
bool hf_explain_unread_config(const struct json_file *config, struct error *error);

/* Llama 3's scaling of the low RoPE frequencies. A factor of zero means that there is none. */
struct llama3_scaling {
    double base, factor, low_frequency_factor, high_frequency_factor, original_context;
};

enum hf_layer_kind {
    LAYER_GLOBAL,
    LAYER_WINDOWED,
    LAYER_RECURRENT,
};

/* The parsed config.json. It points into that document. A size is zero if the model has no such
 * part. */
struct hf_model {
    struct metadata *metadata;
    const struct hf_type *type;
    const struct architecture *architecture;
    json_t *settings; /* the language model's, with the defaults filled in */
    uint32_t tokens, width, ffn_width, layers, heads, kv_heads, head_size, context;
    uint32_t target_width; /* of the model that an assistant drafts for */
    bool is_tied;          /* a stored output matrix is then left out */
    bool may_be_tied;      /* the output is tied if no matrix is stored */

    uint32_t experts, expert_width, shared_expert_width;
    uint32_t dense_layers; /* the first this many have no experts */

    uint8_t kinds[LAYERS_MAX]; /* of enum hf_layer_kind */
    uint32_t mtp_layers;       /* follow the others; known once the weights are read */
    uint32_t window, global_kv_heads, global_head_size, shared_kv_layers, layer_embedding_width;
    uint32_t conv_taps;
    struct {
        uint32_t key_heads, value_heads, head_size;
    } delta;

    uint32_t rope_size;
    struct llama3_scaling llama3;
    const json_t *long_factors, *short_factors; /* LongRoPE's, or null */
    struct {
        double factor; /* zero unless RoPE is "proportional" */
        size_t pairs;  /* the leading pairs that are rotated */
    } proportional;
};

struct hf_layer {
    enum mixer_kind mixer;
    size_t kv_heads, head_size, ffn_width;
    bool shares_kv, values_from_keys;
};

static inline bool hf_flag(const struct hf_model *checkpoint, const char *name)
{
    return json_is_true(json_field(checkpoint->settings, name));
}

/* An absent setting is zero. */
static inline bool hf_optional_count(const struct hf_model *checkpoint, const char *name,
                                     uint32_t *value, struct error *error)
{
    const json_t *field = json_field(checkpoint->settings, name);
    *value = 0;
    return !field || (json_is_number(field) && json_number_value(field) == 0) ||
           json_count_field(checkpoint->settings, name, value, error);
}

static inline struct metadata_key hf_key(const struct hf_model *checkpoint, const char *name)
{
    return architecture_key(checkpoint->architecture, name);
}

/* These set the architecture's key of that name. */
static inline void hf_set_count(const struct hf_model *checkpoint, const char *name, uint32_t value)
{
    metadata_set_u32(checkpoint->metadata, hf_key(checkpoint, name).text, value);
}

static inline void hf_set_real(const struct hf_model *checkpoint, const char *name, double value)
{
    metadata_set_float(checkpoint->metadata, hf_key(checkpoint, name).text, (float)value);
}

static inline void hf_set_flag(const struct hf_model *checkpoint, const char *name, bool value)
{
    metadata_set_bool(checkpoint->metadata, hf_key(checkpoint, name).text, value);
}

/* Fills in a checkpoint that has only its metadata, and sets the architecture's keys there. */
bool hf_read_config(struct hf_model *checkpoint, json_t *config, struct error *error);
bool hf_read_rope(struct hf_model *checkpoint, struct error *error);
bool hf_read_layers(struct hf_model *checkpoint, struct error *error);

/* Sets the keys for what hf_read_layers found, and for the MTP layers. */
void hf_describe_layers(const struct hf_model *checkpoint);

struct hf_layer hf_layer_of(const struct hf_model *checkpoint, size_t index);

bool hf_read_weights(struct hf_model *checkpoint, struct model_file *file, struct error *error);

/* Adds the tensors of frequency divisors, if the RoPE scaling has any. */
bool hf_add_rope_tensors(const struct hf_model *checkpoint, struct model_file *file,
                         struct error *error);

/* From tokenizer.json, for an embedding matrix of `token_count` rows. */
bool hf_read_tokenizer(const json_t *tokenizer, size_t token_count, struct metadata *metadata,
                       struct error *error);

/* The BOS and EOS tokens, the chat template and the sampling defaults, from the folder's optional
 * files. The tokenizer must have been read. */
bool hf_read_chat(const char *folder, const struct json_file *config, struct metadata *metadata,
                  struct error *error);
