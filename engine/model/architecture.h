/* The architectures that vitro runs, each as the ways in which it differs from llama. Sizes, scales
 * and biases are not here: they come from the model's file. */
#pragma once

#include "engine/gguf/metadata.h"

/* Far above any real model's. */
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
    EXPERTS_INSTEAD, /* of the dense FFN */
    EXPERTS_BESIDE,  /* it, in the sizes that have them */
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
    /* Tensors that it names otherwise than ffn_norm and output_norm; or null. */
    const char *ffn_norm, *output_norm;

    /* Each layer whose number, from 1, is a multiple of this sees the whole context, and the others
     * see a window if the model has one. Zero is no layer. The file may say otherwise. */
    size_t global_period;
    size_t ropeless_period; /* the same for the layers that have no RoPE */
    /* A model with this many layers scales its attention scores by width / heads instead of the
     * head size, though no key in its file says so. Zero if there is no such model. */
    size_t width_scaled_layers;

    enum mixer_kind recurrent_mixer; /* of the layers that have no KV heads */
    enum activation activation;
    enum expert_use experts;
    enum attention_gate attention_gate;

    bool rope_halves;    /* in a GGUF file, RoPE pairs the two halves of a head, not neighbours */
    bool local_rope;     /* layers with a window have a base of their own, and no scaling */
    bool unrounded_yarn; /* YaRN's blend begins and ends between pairs */
    bool query_temperature;  /* Q grows with each original context that its position has passed */
    bool head_norms;         /* each head of Q and K is normed before RoPE */
    bool value_norms;        /* so is V, without weights; and where V has no matrix, it uses K's */
    bool unscaled_scores;    /* scores are not divided by the root of the head size */
    bool sinks;              /* each head's softmax has one more term, which has no value */
    bool branch_norms;       /* what a block gives is normed before it is added */
    bool scaled_layers;      /* each layer ends by multiplying the residual by a scalar */
    bool fused;              /* Q, K and V are one tensor, and so are gate and up */
    bool sigmoid_routing;    /* experts are weighted by a sigmoid, not a softmax */
    bool root_scaled;        /* embeddings are multiplied by the root of the width */
    bool multipliers;        /* the file scales the embeddings, the branches and the logits */
    bool total_expert_width; /* feed_forward_length is that of all the chosen experts together */
    bool assistant;          /* it only drafts, from the cache and the state of another model */

    /* How its checkpoints are read. */
    bool norms_add_one; /* a norm multiplies by one plus its weight */
    bool partial_rope;  /* partial_rotary_factor is followed */
};

/* Null, with an error that lists the known ones, if there is no such architecture. */
const struct architecture *architecture_find(struct span name, struct error *error);

/* The one that the metadata names. */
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
