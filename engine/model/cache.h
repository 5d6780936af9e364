/* The keys and values of one sequence, and the tokens that they came from. It is laid out chunk by
 * chunk of positions, so its memory is reserved at once and touched only as it fills. */
#pragma once

#include "engine/backend/config.h"
#include "engine/model/arena.h"
#include "engine/model/shape.h"
#include "kernels/kernels.h"

enum cache_side {
    CACHE_KEYS,
    CACHE_VALUES,
    CACHE_SIDES,
};

struct cache {
    const struct shape *shape;
    enum cache_type types[CACHE_SIDES];
    size_t capacity;
    size_t length;
    int32_t *tokens;
    uint8_t *chunks;
    struct arena arena;
};

/* One head's keys or values in one layer. */
struct cache_lane {
    size_t layer;
    size_t kv_head;
    enum cache_side side;
};

/* The shape must outlive the cache. */
struct cache *cache_create(const struct shape *shape, size_t capacity, enum cache_type key_type,
                           enum cache_type value_type, struct error *error);
void cache_destroy(struct cache *cache);

/* Keeps as much of this sequence's start as it can, forgets the rest, and says how much it kept. */
size_t cache_keep(struct cache *cache, const int32_t *tokens, size_t count);

/* The bytes that one position takes in one layer. */
size_t cache_position_size(const struct cache *cache);

/* The bytes that a cache of this capacity takes once it is full. */
uint64_t cache_size(const struct shape *shape, size_t capacity, enum cache_type key_type,
                    enum cache_type value_type);

/* Rounds and stores `count` elements of a head, from element `first` on. In a quantized cache they
 * are whole groups. Threads may store different elements at once. */
void cache_store(struct cache *cache, const struct kernels *kernels, struct cache_lane lane,
                 size_t position, size_t first, const float *elements, size_t count);

/* A chunk as attention reads it, of which the first `positions` matter. A quantized one is expanded
 * into `scratch`, which has room for a chunk of halves. */
const uint16_t *cache_read(const struct cache *cache, const struct kernels *kernels,
                           struct cache_lane lane, size_t chunk, size_t positions,
                           uint16_t *scratch);
