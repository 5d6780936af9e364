/* Attention over one chunk. A lane holds one position's score or one element of the output, so each
 * sum has the portable kernel's order. A tile of queries shares every load of the cache. */
#pragma once

#include "kernels/vector/byte_cache.h"

enum {
    QUERY_TILE = 6,
    FEW_QUERIES = 8, /* up to this many are memory-bound, so bytes are not expanded */
    ATTENTION_WIDTH = ATTENTION_VECTORS * LANES,
};

/* Keys or values, as a tile reads them. */
struct cache_source {
    const void *elements;
    struct split_scales scales; /* null if the elements are halves */
};

struct query_tile {
    const struct attention_chunk *chunk;
    struct cache_source keys, values;
    bool spreads; /* it prefetches with prefetch_spread() */
    size_t first;
    size_t begin, end; /* of the positions that any of its queries sees */
    alignas(LINE_SIZE) float scores[QUERY_TILE][ATTENTION_CHUNK];
};

#ifndef SCHEDULING_BARRIER
#define SCHEDULING_BARRIER()
#endif

/* sums[query][v] += factors[query * stride] * cached[v] */
INLINE void add_outer_product(fvec sums[][ATTENTION_VECTORS], const float *factors, size_t stride,
                              size_t queries, const fvec *cached, size_t vectors)
{
    UNROLL
    for (size_t q = 0; q < queries; q++) {
        SCHEDULING_BARRIER(); /* a full tile leaves no registers for the later factors */
        fvec factor = splat(factors[q * stride]);
        UNROLL
        for (size_t v = 0; v < vectors; v++)
            sums[q][v] = fmadd(factor, cached[v], sums[q][v]);
    }
}

INLINE void store_sums(float *out, size_t stride, fvec sums[][ATTENTION_VECTORS], size_t queries,
                       size_t vectors)
{
    UNROLL
    for (size_t q = 0; q < queries; q++) {
        UNROLL
        for (size_t v = 0; v < vectors; v++)
            store_floats(out + q * stride + v * LANES, sums[q][v]);
    }
}

/* Prefetches ATTENTION_WIDTH elements, a little more than a tile of positions ahead. In the cache a
 * chunk's values follow its keys, and the next head's keys follow them. */
INLINE void prefetch_elements(const void *elements, bool bytes, size_t first, size_t head_size)
{
    size_t width = bytes ? 1 : sizeof(uint16_t);
    const struct lookahead ahead = {PREFETCH_L2,
                                    .bytes = head_size * ATTENTION_WIDTH * width + 1024};
    UNROLL
    for (size_t line = 0; line < ATTENTION_WIDTH * width; line += LINE_SIZE)
        prefetch(elements, first * width + line, ahead);
}

/* Prefetches for `count` elements with prefetch_spread(). */
INLINE void spread_elements(const void *elements, bool bytes, size_t first, size_t count)
{
    size_t width = bytes ? 1 : sizeof(uint16_t), begin = first * width;
    for (size_t at = -begin % SPREAD_STEP; at < count * width; at += SPREAD_STEP)
        prefetch_spread((const uint8_t *)elements + begin + at, UINTPTR_MAX);
}

/* Element `index` of the LANES keys from `position` on. Its group begins at element `first`. */
INLINE fvec load_keys(struct cache_source keys, bool bytes, size_t size, size_t position,
                      size_t first, size_t index)
{
    size_t lane = position % KEY_BLOCK, block = (position - lane) * size;
    size_t at = block + index * KEY_BLOCK + lane;
    if (!bytes)
        return load_halves((const uint16_t *)keys.elements + at);
    size_t scale = (block + first * KEY_BLOCK) / QUANT_GROUP + lane;
    return load_scaled_bytes((const int8_t *)keys.elements + at,
                             load_floats(keys.scales.rounding + scale),
                             load_floats(keys.scales.excess + scale));
}

/* LANES elements from `first + offset` on. Unless `first` begins a group, they must lie in its
 * group. */
INLINE fvec load_values(struct cache_source values, bool bytes, size_t first, size_t offset)
{
    if (!bytes)
        return load_halves((const uint16_t *)values.elements + first + offset);
    size_t scale = first / QUANT_GROUP + offset / QUANT_GROUP;
    return load_scaled_bytes((const int8_t *)values.elements + first + offset,
                             splat(values.scales.rounding[scale]),
                             splat(values.scales.excess[scale]));
}

/* Scores ATTENTION_WIDTH positions. */
INLINE void score_positions(struct query_tile *tile, size_t queries, bool bytes, size_t position)
{
    size_t size = tile->chunk->head_size, span = bytes ? QUANT_GROUP : size;
    const float *query = tile->chunk->queries + tile->first * size;
    fvec sums[QUERY_TILE][ATTENTION_VECTORS] = {0};
    for (size_t first = 0; first < size; first += span) {
        for (size_t i = first; i < first + span; i++) {
            fvec cached[ATTENTION_VECTORS];
            UNROLL
            for (size_t v = 0; v < ATTENTION_VECTORS; v++)
                cached[v] = load_keys(tile->keys, bytes, size, position + v * LANES, first, i);
            size_t read = position * size + i * ATTENTION_WIDTH;
            if (tile->spreads)
                spread_elements(tile->keys.elements, bytes, read, ATTENTION_WIDTH);
            else
                prefetch_elements(tile->keys.elements, bytes, read, size);
            add_outer_product(sums, query + i, size, queries, cached, ATTENTION_VECTORS);
        }
    }
    store_sums(&tile->scores[0][position], ATTENTION_CHUNK, sums, queries, ATTENTION_VECTORS);
}

/* Turns one query's scores into weights. Those that it cannot see become zero. */
static struct softmax_part softmax_scores(struct query_tile *tile, size_t query)
{
    float *scores = tile->scores[query];
    size_t begin = tile->begin / SUM_LANES * SUM_LANES;
    size_t end = (tile->end + SUM_LANES - 1) / SUM_LANES * SUM_LANES;
    size_t expired = attention_expired(tile->chunk, tile->first + query);
    for (size_t i = begin; i < expired; i++)
        scores[i] = -INFINITY;
    for (size_t i = tile->chunk->visible[tile->first + query]; i < end; i++)
        scores[i] = -INFINITY;
    float largest = largest_of(scores + begin, end - begin);
    fvec sums[SUM_VECTORS] = {0};
    for (size_t i = begin; i < end; i += SUM_LANES) {
        UNROLL
        for (size_t v = 0; v < SUM_VECTORS; v++) {
            fvec weights = exp2_negatives(load_floats(scores + i + v * LANES) - largest);
            store_floats(scores + i + v * LANES, weights);
            sums[v] += weights;
        }
    }
    return (struct softmax_part){largest, sum_of_vectors(sums)};
}

INLINE void accumulate_values(const struct query_tile *tile, size_t queries, bool bytes,
                              size_t element, size_t vectors)
{
    size_t size = tile->chunk->head_size;
    fvec sums[QUERY_TILE][ATTENTION_VECTORS] = {0};
    for (size_t position = tile->begin; position < tile->end; position++) {
        fvec cached[ATTENTION_VECTORS];
        UNROLL
        for (size_t v = 0; v < vectors; v++)
            cached[v] = load_values(tile->values, bytes, position * size + element, v * LANES);
        if (!tile->spreads)
            prefetch_elements(tile->values.elements, bytes, position * size + element, size);
        else if (element == 0)
            spread_elements(tile->values.elements, bytes, position * size, size);
        add_outer_product(sums, &tile->scores[0][position], ATTENTION_CHUNK, queries, cached,
                          vectors);
    }
    store_sums(tile->chunk->out + tile->first * size + element, size, sums, queries, vectors);
}

INLINE void score_tile(struct query_tile *tile, size_t queries, bool bytes)
{
    for (size_t position = tile->begin / ATTENTION_WIDTH * ATTENTION_WIDTH; position < tile->end;
         position += ATTENTION_WIDTH)
        score_positions(tile, queries, bytes, position);
}

INLINE void accumulate_tile(const struct query_tile *tile, size_t queries, bool bytes)
{
    size_t element = 0;
    for (; element + ATTENTION_WIDTH <= tile->chunk->head_size; element += ATTENTION_WIDTH)
        accumulate_values(tile, queries, bytes, element, ATTENTION_VECTORS);
    for (; element < tile->chunk->head_size; element += LANES)
        accumulate_values(tile, queries, bytes, element, 1);
}

INLINE void attend_tile(struct query_tile *tile, size_t queries)
{
    const struct attention_chunk *chunk = tile->chunk;
    tile->begin = attention_expired(chunk, tile->first);
    tile->end = chunk->visible[tile->first + queries - 1];
    if (tile->keys.scales.rounding)
        score_tile(tile, queries, true);
    else
        score_tile(tile, queries, false);
    for (size_t q = 0; q < queries; q++)
        chunk->parts[tile->first + q] = softmax_scores(tile, q);
    if (tile->values.scales.rounding)
        accumulate_tile(tile, queries, true);
    else
        accumulate_tile(tile, queries, false);
    tile->first += queries;
}

static struct cache_source open_source(const struct attention_chunk *chunk,
                                       const struct cached_chunk *cached)
{
    struct cache_source source = {cached->elements, {NULL, NULL}};
    const size_t step = 64; /* a multiple of KEY_BLOCK and of every ATTENTION_WIDTH */
    size_t count = (chunk->visible[chunk->count - 1] + step - 1) / step * step * chunk->head_size;
    if (!cached->scales ||
        (chunk->count <= FEW_QUERIES && split_scales(cached, count / QUANT_GROUP, &source.scales)))
        return source;
    if (cached == &chunk->keys)
        expand_keys(cached->elements, cached->scales, count, cached->scratch);
    else
        expand_values(cached->elements, cached->scales, count, cached->scratch);
    return (struct cache_source){cached->scratch, {NULL, NULL}};
}

static void attend(const struct attention_chunk *chunk)
{
    struct query_tile tile;
    tile.chunk = chunk;
    tile.keys = open_source(chunk, &chunk->keys);
    tile.values = open_source(chunk, &chunk->values);
    tile.spreads = chunk->count <= FEW_QUERIES && stream_prefetch(1) == PREFETCH_SPREAD;
    tile.first = 0;
    while (tile.first < chunk->count) {
        size_t left = chunk->count - tile.first;
        if (left >= QUERY_TILE && left != 8) /* 4 + 4 is faster than 6 + 2 */
            attend_tile(&tile, QUERY_TILE);
        else if (left >= 4)
            attend_tile(&tile, 4);
        else if (left == 3)
            attend_tile(&tile, 3);
        else if (left == 2)
            attend_tile(&tile, 2);
        else
            attend_tile(&tile, 1);
    }
}
