/* The model types of transformers that vitro reads, and the defaults of their config.json. */
#pragma once

#include "engine/base/json_file.h"

/* The layers that have the window, unless layer_types lists them. */
enum window_rule {
    WINDOW_NONE,
    WINDOW_ALL,
    WINDOW_PERIODIC, /* all but each sliding_window_pattern-th */
    WINDOW_LATE,     /* from max_window_layers on */
    WINDOW_ROPELESS,
    WINDOW_LISTED, /* layer_types is required */
};

struct hf_type {
    const char *name; /* model_type; that of its language model alone adds "_text" */
    const char *architecture;
    const char *defaults; /* in JSON: those of transformers, where they are not llama's */
    const char *fixed;    /* in JSON: settings that vitro runs with no other value; or null */
    enum window_rule window;
    bool window_is_optional;  /* use_sliding_window turns it on */
    bool norm_is_optional;    /* of the experts' weights: norm_topk_prob turns it on */
    bool experts_are_columns; /* a stack of them is [expert][input][output], as first published */
    bool experts_interleave;  /* the outputs of gate and up alternate */
};

/* Null, with an error that says why or lists the known ones, if vitro does not run the type. */
const struct hf_type *hf_type_of(const json_t *config, struct error *error);

/* A multimodal model nests its language model's settings in text_config. */
json_t *hf_settings_of(const json_t *config);

/* Fills in the defaults, and checks the fixed settings. */
bool hf_type_apply(const struct hf_type *type, json_t *settings, struct error *error);
