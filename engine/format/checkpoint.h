/* Reads a folder that transformers saved, translating its settings to GGUF's keys and its tensors
 * to GGUF's names. */
#pragma once

#include "engine/format/json_file.h"
#include "engine/format/model_file.h"

/* Fills an empty model file from its path. */
bool checkpoint_read(struct model_file *file, struct error *error);

/* Whether a config.json describes a model that vitro can read, so that a download of the weights
 * can be spared. */
bool checkpoint_check_config(const char *config_path, struct error *error);

/* The rest is how the parts of the reader meet. */

struct checkpoint_shape {
    uint32_t tokens, width, ffn_width, layers, heads, kv_heads, head_size;
    bool is_tied;
};

/* Llama 3's stretching of the slow rotations. A factor of zero means that there is none. */
struct rope_stretch {
    double base, factor, low_frequency_factor, high_frequency_factor, original_context;
};

/* From config.json. */
bool checkpoint_read_config(const json_t *config, struct metadata *metadata,
                            struct checkpoint_shape *shape, struct rope_stretch *stretch,
                            struct error *error);

/* What the frequency of a head's `pair` is divided by. */
float rope_stretch_divisor(const struct rope_stretch *stretch, size_t pair, size_t head_size);

/* From tokenizer.json, for an embedding matrix of `token_count` rows. */
bool checkpoint_read_tokenizer(const json_t *tokenizer, size_t token_count,
                               struct metadata *metadata, struct error *error);

/* The first and last tokens, the chat template and the sampling defaults, from the folder's
 * optional files. The tokenizer must have been read. */
bool checkpoint_read_chat(const char *folder, const struct json_file *config,
                          struct metadata *metadata, struct error *error);
