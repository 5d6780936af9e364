/* A model's architecture and sizes, read from its metadata and checked. */
#pragma once

#include "engine/model/architecture.h"

enum {
    CONTEXT_MAX = 1 << 30,
    HEADS_MAX = 1024,
    HEAD_SIZE_MAX = 1024, /* also the most for a per-layer embedding */
    CONV_TAPS_MAX = 16,
};

enum rope_kind {
    ROPE_GLOBAL,
    ROPE_LOCAL,
    ROPE_NONE,
    ROPE_KINDS,
};

struct rope_settings {
    size_t size; /* elements of a head that are rotated; may be zero */
    float base;
    float stretch;   /* divides positions */
    float magnitude; /* multiplies cosines and sines */
    /* YaRN interpolates the pairs that rotate fewer than `beta_slow` times in the original context,
     * keeps those that rotate more than `beta_fast` times, and ramps between them. With zeros, all
     * pairs are interpolated, which is linear scaling. */
    float beta_fast, beta_slow;
    bool truncates_ramp; /* the ramp's ends are rounded outwards to whole pairs */
};

struct layer_shape {
    size_t heads, kv_heads, head_size; /* all zero unless the mixer is attention */
    size_t ffn_width;                  /* may be zero if there are experts */
    size_t window; /* the positions that a query sees, including its own; or CONTEXT_MAX */
    enum rope_kind rope;
    float score_divisor;
    size_t experts, experts_used, expert_width; /* all zero if there are none */
    size_t shared_expert_width;                 /* zero if there is none */

    enum mixer_kind mixer;
    /* Which of a sequence's states the mixer uses. With `shares_state` it only reads that. */
    size_t state;
    bool shares_state;
};

/* The sizes of the recurrent layers. Only DeltaNet has heads. */
struct recurrent_shape {
    size_t conv_taps;
    size_t key_heads, value_heads, head_size;
};

struct shape {
    const struct architecture *architecture;
    size_t layers;
    struct layer_shape *layer; /* [layers + mtp_layers] */
    size_t width;
    size_t trained_context;
    size_t vocabulary; /* the embedding's rows; set when the weights are loaded */
    float norm_epsilon;
    bool renormalizes_experts; /* the routing weights of the chosen experts sum to one */

    size_t mtp_layers; /* multi-token prediction layers, after the others; only for drafting */
    struct recurrent_shape recurrent;
    size_t layer_embedding_width; /* zero if there are no per-layer embeddings */

    struct rope_settings ropes[ROPE_KINDS];
    size_t original_context; /* before RoPE was scaled */
    bool has_long_rope;      /* also set when the weights are loaded, if its tensors are there */

    float query_temperature; /* zero if there is none */
    float embedding_scale;
    float residual_scale; /* multiplies each block's output */
    float logit_divisor;
    float logit_cap; /* zero if there is none */
};

/* Fails on any unsupported setting that would change the results. The caller frees `shape->layer`,
 * even if this fails. */
bool shape_read(const struct metadata *metadata, struct shape *shape, struct error *error);

/* The first attention layer, or null. */
const struct layer_shape *shape_first_attention(const struct shape *shape);

/* Makes the layer share the KV cache of the last of `others` that is of its own kind, sliding or
 * global. False if there is none, or if its heads differ. */
bool shape_share_kv(struct layer_shape *layer, const struct layer_shape *others, size_t count);

/* LongRoPE's factors are chosen once, from the allocated context. Keys cached with one choice are
 * invalid with the other. */
static inline bool shape_uses_long_rope(const struct shape *shape, size_t context)
{
    return shape->has_long_rope && context > shape->original_context;
}
