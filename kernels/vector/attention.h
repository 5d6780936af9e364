/* Attention over one chunk. A lane holds one position's score or one element of the output, so each
 * sum has the portable kernel's order. A tile of queries shares every load of the cache. */
#pragma once

#include "kernels/vector/rows.h"

enum {
    QUERY_TILE = 6,
    ATTENTION_WIDTH = ATTENTION_VECTORS * LANES,
};

struct query_tile {
    const struct attention_chunk *chunk;
    size_t first;
    size_t begin, end; /* of the positions that any of its queries sees */
    alignas(LINE_SIZE) float scores[QUERY_TILE][ATTENTION_CHUNK];
};

/* sums[query][v] += factors[query * stride] * cached[v] */
INLINE void add_outer_product(fvec sums[][ATTENTION_VECTORS], const float *factors, size_t stride,
                              size_t queries, const fvec *cached, size_t vectors)
{
    UNROLL
    for (size_t q = 0; q < queries; q++) {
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

/* Prefetches ATTENTION_WIDTH halves, a little more than a tile of positions ahead. In the cache a
 * chunk's values follow its keys, and the next head's keys follow them. */
INLINE void prefetch_halves(const uint16_t *halves, size_t head_size)
{
    const struct lookahead ahead = {PREFETCH_L2,
                                    head_size * ATTENTION_WIDTH * sizeof *halves + 1024};
    UNROLL
    for (size_t line = 0; line < ATTENTION_WIDTH * sizeof *halves; line += LINE_SIZE)
        prefetch(halves, line, ahead);
}

/* Scores ATTENTION_WIDTH positions. */
INLINE void score_positions(struct query_tile *tile, size_t queries, size_t position)
{
    size_t size = tile->chunk->head_size;
    const float *query = tile->chunk->queries + tile->first * size;
    const uint16_t *keys = tile->chunk->keys + position * size;
    fvec sums[QUERY_TILE][ATTENTION_VECTORS] = {0};
    for (size_t i = 0; i < size; i++) {
        fvec cached[ATTENTION_VECTORS];
        UNROLL
        for (size_t v = 0; v < ATTENTION_VECTORS; v++) {
            size_t lane = v * LANES % KEY_BLOCK;
            cached[v] = load_halves(keys + (v * LANES - lane) * size + i * KEY_BLOCK + lane);
        }
        prefetch_halves(keys + i * ATTENTION_WIDTH, size);
        add_outer_product(sums, query + i, size, queries, cached, ATTENTION_VECTORS);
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

INLINE void accumulate_values(const struct query_tile *tile, size_t queries, size_t element,
                              size_t vectors)
{
    size_t size = tile->chunk->head_size;
    const uint16_t *values = tile->chunk->values + element;
    fvec sums[QUERY_TILE][ATTENTION_VECTORS] = {0};
    for (size_t position = tile->begin; position < tile->end; position++) {
        fvec cached[ATTENTION_VECTORS];
        UNROLL
        for (size_t v = 0; v < vectors; v++)
            cached[v] = load_halves(values + position * size + v * LANES);
        prefetch_halves(values + position * size, size);
        add_outer_product(sums, &tile->scores[0][position], ATTENTION_CHUNK, queries, cached,
                          vectors);
    }
    store_sums(tile->chunk->out + tile->first * size + element, size, sums, queries, vectors);
}

INLINE void attend_tile(struct query_tile *tile, size_t queries)
{
    const struct attention_chunk *chunk = tile->chunk;
    tile->begin = attention_expired(chunk, tile->first);
    tile->end = chunk->visible[tile->first + queries - 1];
    for (size_t position = tile->begin - tile->begin % ATTENTION_WIDTH; position < tile->end;
         position += ATTENTION_WIDTH)
        score_positions(tile, queries, position);
    for (size_t q = 0; q < queries; q++)
        chunk->parts[tile->first + q] = softmax_scores(tile, q);
    size_t element = 0;
    for (; element + ATTENTION_WIDTH <= chunk->head_size; element += ATTENTION_WIDTH)
        accumulate_values(tile, queries, element, ATTENTION_VECTORS);
    for (; element < chunk->head_size; element += LANES)
        accumulate_values(tile, queries, element, 1);
    tile->first += queries;
}

static void attend(const struct attention_chunk *chunk)
{
    struct query_tile tile;
    tile.chunk = chunk;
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
