/* The architectures that vitro runs, each described by how it differs from llama. Sizes, scales and
 * biases come from the model's file. What does not affect the forward pass is listed by the module
 * that uses it: checkpoint names in engine/import, history policies in engine/chat, sampling
 * defaults in engine/sample, and draft models in engine/backend. */
#pragma once

#include "engine/gguf/metadata.h"

/* Limits that are far above any real model's sizes. */
enum {
    LAYERS_MAX = 4096,
    EXPERTS_MAX = 4096,
};

enum mixer_kind {
    MIXER_ATTENTION,
    MIXER_DELTA_NET,
    MIXER_SHORT_CONV,
};

enum activation {
    ACTIVATION_SILU,
    ACTIVATION_GELU,
    ACTIVATION_CLAMPED_SILU,
};

/* A layer with a router sends each token through a few of many FFNs. */
enum expert_use {
    EXPERTS_NONE,
    EXPERTS_INSTEAD, /* they replace the dense FFN */
    EXPERTS_BESIDE,  /* they run beside the dense FFN, in the models that have them */
};

/* The values of expert_gating_func. */
enum {
    GATING_SOFTMAX = 1,
    GATING_SIGMOID = 2,
};

/* Attention's output is multiplied by the sigmoid of a gate. */
enum attention_gate {
    GATE_NONE,
    GATE_BY_ELEMENT, /* Q's matrix has each head's gates after its query */
    GATE_BY_HEAD,
};

struct architecture {
    const char *name; /* general.architecture, which also begins the model's keys */
    /* The architecture's own names for these tensors; null for the usual ones. */
    const char *ffn_norm, *output_norm;

    /* Every Nth layer has global attention, and the others have a sliding window if the model has
     * one. With zero, no layer is global. A key in the file overrides this. */
    size_t global_period;
    size_t no_rope_period; /* every Nth layer has no RoPE; zero for none */
    /* A model with this many layers scales its attention scores by width / heads instead of the
     * head size, though no key in its file says so. Zero if there is no such model. */
    size_t width_scaled_layers;

    enum mixer_kind recurrent_mixer; /* of the layers that have no KV heads */
    enum activation activation;
    enum expert_use experts;
    enum attention_gate attention_gate;

    bool rope_neox;      /* in a GGUF file, RoPE pairs the two halves of a head, not neighbours */
    bool local_rope;     /* layers with a window have a base of their own, and no scaling */
    bool unrounded_yarn; /* the ends of YaRN's ramp are not rounded to whole pairs */
    bool query_temperature;  /* Q is scaled up at each multiple of the original context */
    bool head_norms;         /* each head of Q and K is normed before RoPE */
    bool value_norms;        /* V is normed, without weights; if it has no matrix, it uses K's */
    bool unscaled_scores;    /* scores are not divided by sqrt(head size) */
    bool sinks;              /* attention sinks: a learned extra logit in each softmax */
    bool post_norms;         /* a block's output is normed before the residual add */
    bool scaled_layers;      /* each layer ends by multiplying the residual by a scalar */
    bool fused;              /* Q, K and V are one tensor, and so are gate and up */
    bool sigmoid_routing;    /* experts are weighted by a sigmoid, not a softmax */
    bool scales_embeddings;  /* embeddings are multiplied by sqrt(width) */
    bool multipliers;        /* the file scales embeddings, block outputs and logits */
    bool total_expert_width; /* feed_forward_length is that of all the chosen experts together */
    bool assistant;          /* a draft head that reads its target's KV cache and state */

    /* How its checkpoints are read. */
    bool norms_add_one; /* a norm multiplies by one plus its weight */
    bool partial_rope;  /* partial_rotary_factor applies */
};

/* Null, with an error that lists the known ones, if there is no such architecture. */
const struct architecture *architecture_find(struct span name, struct error *error);

/* The architecture that the metadata names. Null, with the reason, if vitro cannot run the file. */
const struct architecture *architecture_of(const struct metadata *metadata, struct error *error);

struct metadata_key {
    char text[96];
};

/* ARCHITECTURE.NAME */
struct metadata_key architecture_key(const struct architecture *architecture, const char *name);

static inline bool period_includes(size_t period, size_t layer)
{
    return period > 0 && (layer + 1) % period == 0;
}
