/* A model's architecture and sizes, read from its metadata and checked. */
#pragma once

#include "engine/model/architecture.h"

enum {
    CONTEXT_MAX = 1 << 30
};

enum rope_kind {
    ROPE_GLOBAL,
    ROPE_LOCAL,
    ROPE_KINDS,
    ROPE_NONE = ROPE_KINDS,
};

struct rope_settings {
    float base;
    float stretch;   /* divides positions */
    float magnitude; /* multiplies cosines and sines */
    /* YaRN stretches the pairs that turn less than `slow_turns` times in the original context,
     * keeps those that turn more than `fast_turns`, and blends between. Zero stretches all. */
    float fast_turns, slow_turns;
};

struct shape {
    const struct architecture *architecture;
    size_t layers;
    size_t width;
    size_t ffn_width;
    size_t heads;
    size_t kv_heads;
    size_t head_size;
    size_t trained_context;
    size_t vocabulary; /* the embedding's rows; set when the weights are loaded */
    float norm_epsilon;

    size_t experts, experts_used, expert_width; /* all zero if there are none */
    bool renormalizes_experts;                  /* the shares of those used add up to one */

    size_t window; /* the positions that a windowed layer sees, its own among them; or zero */
    bool windowed[LAYERS_MAX];

    size_t rope_size; /* elements of a head that are rotated; zero if none is */
    struct rope_settings ropes[ROPE_KINDS];
    size_t original_context; /* before RoPE was scaled */
    bool has_long_rope;      /* a file may say so only by its tensors, when they are loaded */

    float embedding_scale;
    float score_divisor;
    float residual_scale; /* of what attention and the FFN add to the residual */
    float logit_divisor;
    float logit_cap; /* zero if there is none */
};

/* Refuses any setting that would change the results and that vitro does not follow. */
bool shape_read(const struct metadata *metadata, struct shape *shape, struct error *error);

/* The query heads that share a KV head. */
static inline size_t shape_group(const struct shape *shape)
{
    return shape->heads / shape->kv_heads;
}

/* LongRoPE's factors are chosen once, from the context that is allocated. Keys that were made with
 * one choice are of no use with the other. */
static inline bool shape_uses_long_rope(const struct shape *shape, size_t context)
{
    return shape->has_long_rope && context > shape->original_context;
}
