/* The architectures that vitro runs, each as the ways in which it differs from llama. Sizes, scales
 * and biases are not here: they come from the model's file. */
#pragma once

#include "engine/gguf/metadata.h"

/* Far above any real model's. */
enum {
    LAYERS_MAX = 4096,
    EXPERTS_MAX = 4096,
};

struct architecture {
    const char *name; /* general.architecture, which also begins the model's keys */

    /* Each layer whose number, from 1, is a multiple of this sees the whole context, and the others
     * see a window if the model has one. Zero is no layer. The file may say otherwise. */
    size_t global_period;
    size_t ropeless_period; /* the same for the layers that have no RoPE */

    bool rope_halves;  /* in a GGUF file, RoPE pairs the two halves of a head, not neighbours */
    bool local_rope;   /* layers with a window have a base of their own, and no scaling */
    bool head_norms;   /* each head of Q and K is normed before RoPE */
    bool branch_norms; /* what attention and the FFN give is normed before it is added */
    bool fused;        /* Q, K and V are one tensor, and so are gate and up */
    bool experts;      /* a layer with a router sends each token through a few of many FFNs */
    bool gelu;         /* in place of SiLU */
    bool root_scaled;  /* embeddings are multiplied by the root of the width */
    bool multipliers;  /* the file scales the embeddings, the branches and the logits */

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
