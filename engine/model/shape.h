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
    float rope_stretch; /* divides positions */
};

bool shape_read(const struct metadata *metadata, struct shape *shape, struct error *error);

/* The query heads that share a KV head. */
static inline size_t shape_group(const struct shape *shape)
{
    return shape->heads / shape->kv_heads;
}
