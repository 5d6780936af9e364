/* A model's architecture and sizes, read from its metadata and checked. */
#pragma once

#include "engine/format/metadata.h"

struct shape {
    size_t layers;
    size_t width;
    size_t ffn_width;
    size_t heads;
    size_t kv_heads;
    size_t head_size;
    size_t trained_context;
    size_t vocabulary; /* the embedding's rows; set when the weights are loaded */
    float norm_epsilon;
    size_t rope_size; /* elements of a head that are rotated */
    float rope_base;
    float rope_stretch;     /* divides positions */
    size_t long_rope_after; /* the context beyond which LongRoPE's long factors apply; or zero */
};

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
    return shape->long_rope_after > 0 && context > shape->long_rope_after;
}
