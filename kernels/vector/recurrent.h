/* The kernels of recurrent layers. Lanes are channels or columns, so no sum crosses them. */
#pragma once

#include "kernels/vector/types.h"

struct delta_sums {
    fvec by_key[SUM_VECTORS], by_query[SUM_VECTORS];
};

/* Applies one token's update to a row of the strip, and reads the result for the next token. Either
 * token may be null. */
INLINE void delta_row(struct delta_strip strip, size_t i, const struct delta_token *applied,
                      const fvec *deltas, const struct delta_token *read, struct delta_sums *sums)
{
    fvec row[SUM_VECTORS];
    UNROLL
    for (size_t v = 0; v < SUM_VECTORS; v++) {
        row[v] = load_floats(strip.from + i * SUM_LANES + v * LANES);
        if (applied)
            row[v] = fmadd(splat(applied->key[i]), deltas[v], row[v] * applied->decay);
        if (read) {
            sums->by_key[v] = fmadd(row[v], splat(read->key[i]), sums->by_key[v]);
            sums->by_query[v] = fmadd(row[v], splat(read->query[i]), sums->by_query[v]);
        }
    }
    UNROLL
    for (size_t v = 0; v < SUM_VECTORS; v++) {
        if (applied)
            store_floats(strip.to + i * SUM_LANES + v * LANES, row[v]);
    }
}

/* Even and odd rows have their own sums, since one chain would wait for each fma. */
INLINE void delta_pass(struct delta_strip strip, const struct delta_token *applied,
                       const struct delta_token *read)
{
    fvec deltas[SUM_VECTORS] = {0};
    struct delta_sums even = {0}, odd = {0};
    UNROLL
    for (size_t v = 0; v < SUM_VECTORS; v++) {
        if (applied)
            deltas[v] = load_floats(applied->delta + strip.column + v * LANES);
    }
    for (size_t i = 0; i < strip.size; i += 2) {
        delta_row(strip, i, applied, deltas, read, &even);
        delta_row(strip, i + 1, applied, deltas, read, &odd);
    }
    if (!read)
        return;
    UNROLL
    for (size_t v = 0; v < SUM_VECTORS; v++) {
        size_t column = strip.column + v * LANES;
        fvec by_key = even.by_key[v] + odd.by_key[v], by_query = even.by_query[v] + odd.by_query[v];
        fvec delta =
            fmadd(by_key, splat(-read->decay), load_floats(read->value + column)) * read->beta;
        store_floats(read->delta + column, delta);
        store_floats(read->out + column,
                     fmadd(delta, splat(read->key_dot_query), by_query * read->decay));
    }
}

/* Tokens are copied, so that stores to the strip do not make the compiler load them again. */
static void delta_update(const struct delta_strip *strip, const struct delta_token *token)
{
    const struct delta_token applied = *token;
    delta_pass(*strip, &applied, NULL);
}

static void delta_rule(const struct delta_strip *strip, const struct delta_token *tokens,
                       size_t count)
{
    struct delta_strip current = *strip;
    const struct delta_token first = tokens[0];
    delta_pass(current, NULL, &first);
    for (size_t i = 1; i < count; i++) {
        const struct delta_token applied = tokens[i - 1], read = tokens[i];
        delta_pass(current, &applied, &read);
        current.from = current.to;
    }
}

static void convolve(const float *const *inputs, const float *weights, size_t stride, size_t taps,
                     size_t count, float *out)
{
    for (size_t i = 0; i < count; i += LANES) {
        fvec sum = {0};
        for (size_t tap = 0; tap < taps; tap++)
            sum = fmadd(load_floats(inputs[tap] + i), load_floats(weights + tap * stride + i), sum);
        store_floats(out + i, sum);
    }
}
