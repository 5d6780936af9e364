/* The state of an attention block: one layer's keys and values, in chunks of ATTENTION_CHUNK
 * positions. A layer with a window keeps a ring of chunks if that saves memory. */
#pragma once

#include "engine/model/block.h"
#include "kernels/kernels.h"

enum kv_side {
    KV_KEYS,
    KV_VALUES,
    KV_SIDES,
};

/* One head's keys or values. */
struct kv_head {
    const struct block_state *state;
    size_t index;
    enum kv_side side;
};

/* See struct block_type. */
struct state_layout kv_cache_layout(const struct block *block,
                                    const struct sequence_config *config);
size_t kv_cache_copy(const struct block_state *state, size_t length, uint8_t *checkpoint,
                     bool restore);

size_t kv_cache_position_size(const struct block *block, const struct sequence_config *config);

/* Rounds and stores `count` elements of a head, from element `first` on. In a quantized cache they
 * are whole groups. Threads may store different elements at once. */
void kv_cache_store(struct kv_head head, const struct kernels *kernels, size_t position,
                    size_t first, const float *elements, size_t count);

/* A chunk as the attention kernel reads it. `scratch` has room for a chunk in F16. */
struct cached_chunk kv_cache_chunk(struct kv_head head, size_t chunk, uint16_t *scratch);
