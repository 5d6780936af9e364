#include "engine/model/cache.h"

#include <stdlib.h>

/* With huge pages, the first position of a chunk brings in all of it. */
static const size_t SLACK_MAX = 64 << 20;

/* A quantized chunk is its bytes, then its scales. */
static size_t chunk_size(const struct cache *cache, enum cache_side side)
{
    size_t elements = ATTENTION_CHUNK * cache->shape->head_size;
    if (cache->types[side] == CACHE_F16)
        return elements * sizeof(uint16_t);
    return elements + elements / QUANT_GROUP * sizeof(uint16_t);
}

static size_t head_chunk_size(const struct cache *cache)
{
    return chunk_size(cache, CACHE_KEYS) + chunk_size(cache, CACHE_VALUES);
}

static void *chunk_at(const struct cache *cache, struct cache_lane lane, size_t chunk)
{
    const struct shape *shape = cache->shape;
    size_t head = (chunk * shape->layers + lane.layer) * shape->kv_heads + lane.kv_head;
    return cache->chunks + head * head_chunk_size(cache) +
           (lane.side == CACHE_VALUES ? chunk_size(cache, CACHE_KEYS) : 0);
}

static uint16_t *scales_of(const struct cache *cache, int8_t *bytes)
{
    return (void *)(bytes + ATTENTION_CHUNK * cache->shape->head_size);
}

static void take_memory(struct cache *cache)
{
    const struct shape *shape = cache->shape;
    cache->chunks = arena_take(&cache->arena, size_divide_up(cache->capacity, ATTENTION_CHUNK),
                               shape->layers * shape->kv_heads * head_chunk_size(cache));
    cache->tokens = arena_take(&cache->arena, cache->capacity, sizeof *cache->tokens);
}

static bool reserve(struct cache *cache, struct error *error)
{
    bool quantized =
        cache->types[CACHE_KEYS] != CACHE_F16 || cache->types[CACHE_VALUES] != CACHE_F16;
    if (quantized && cache->shape->head_size % QUANT_GROUP != 0)
        return FAIL(error,
                    "a q8_0 cache needs a head size that is a multiple of %d, not %zu; use f16",
                    QUANT_GROUP, cache->shape->head_size);
    take_memory(cache);
    bool dense = cache_position_size(cache) * cache->shape->layers * ATTENTION_CHUNK <= SLACK_MAX;
    if (!arena_reserve(&cache->arena, dense, "the context (-c sets a smaller one)", error))
        return false;
    take_memory(cache);
    return true;
}

struct cache *cache_create(const struct shape *shape, size_t capacity, enum cache_type key_type,
                           enum cache_type value_type, struct error *error)
{
    struct cache *cache = malloc(sizeof *cache);
    if (!cache) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    *cache = (struct cache){.shape = shape, .types = {key_type, value_type}, .capacity = capacity};
    if (reserve(cache, error))
        return cache;
    cache_destroy(cache);
    return NULL;
}

void cache_destroy(struct cache *cache)
{
    if (cache)
        arena_release(&cache->arena);
    free(cache);
}

size_t cache_keep(struct cache *cache, const int32_t *tokens, size_t count)
{
    size_t kept = 0;
    while (kept < size_min(count, cache->length) && cache->tokens[kept] == tokens[kept])
        kept++;
    cache->length = kept;
    return kept;
}

size_t cache_position_size(const struct cache *cache)
{
    return cache->shape->kv_heads * head_chunk_size(cache) / ATTENTION_CHUNK;
}

uint64_t cache_size(const struct shape *shape, size_t capacity, enum cache_type key_type,
                    enum cache_type value_type)
{
    struct cache unreserved = {
        .shape = shape, .types = {key_type, value_type}, .capacity = capacity};
    take_memory(&unreserved);
    return unreserved.arena.used;
}

/* Where a position's elements are in a chunk that has `size` of them for each position. */
struct placement {
    size_t start, step;
};

static struct placement place(enum cache_side side, size_t position, size_t size)
{
    size_t within = position % ATTENTION_CHUNK;
    if (side == CACHE_VALUES)
        return (struct placement){within * size, 1};
    return (struct placement){(within - within % KEY_BLOCK) * size + within % KEY_BLOCK, KEY_BLOCK};
}

static void store_halves(const struct kernels *kernels, uint16_t *out, size_t step,
                         const float *elements, size_t count)
{
    if (step == 1) {
        kernels->narrow(elements, count, out);
        return;
    }
    for (size_t first = 0; first < count; first += SUM_LANES) {
        uint16_t halves[SUM_LANES];
        kernels->narrow(elements + first, SUM_LANES, halves);
        for (size_t i = 0; i < SUM_LANES; i++)
            out[(first + i) * step] = halves[i];
    }
}

static void store_group(const struct kernels *kernels, int8_t *out, size_t step, uint16_t *scale,
                        const float *elements)
{
    struct activation_group group;
    kernels->quantize(elements, QUANT_GROUP, &group, 1);
    for (size_t i = 0; i < QUANT_GROUP; i++)
        out[i * step] = group.values[i];
    uint16_t halves[SUM_LANES];
    kernels->narrow((const float[SUM_LANES]){group.scale}, SUM_LANES, halves);
    *scale = halves[0];
}

void cache_store(struct cache *cache, const struct kernels *kernels, struct cache_lane lane,
                 size_t position, size_t first, const float *elements, size_t count)
{
    size_t head_size = cache->shape->head_size;
    void *chunk = chunk_at(cache, lane, position / ATTENTION_CHUNK);
    struct placement at = place(lane.side, position, head_size);
    if (cache->types[lane.side] == CACHE_F16) {
        store_halves(kernels, (uint16_t *)chunk + at.start + first * at.step, at.step, elements,
                     count);
        return;
    }
    uint16_t *scales =
        scales_of(cache, chunk) + place(lane.side, position, head_size / QUANT_GROUP).start;
    for (size_t i = first; i < first + count; i += QUANT_GROUP)
        store_group(kernels, (int8_t *)chunk + at.start + i * at.step, at.step,
                    &scales[i / QUANT_GROUP * at.step], elements + (i - first));
}

const uint16_t *cache_read(const struct cache *cache, const struct kernels *kernels,
                           struct cache_lane lane, size_t chunk, size_t positions,
                           uint16_t *scratch)
{
    void *stored = chunk_at(cache, lane, chunk);
    if (cache->types[lane.side] == CACHE_F16)
        return stored;
    size_t count = size_round_up(positions, KEY_BLOCK) * cache->shape->head_size;
    if (lane.side == CACHE_KEYS)
        kernels->expand_keys(stored, scales_of(cache, stored), count, scratch);
    else
        kernels->expand_values(stored, scales_of(cache, stored), count, scratch);
    return scratch;
}
