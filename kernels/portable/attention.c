#include "kernels/arithmetic.h"
#include "kernels/portable/portable.h"

static float score(const struct attention_chunk *chunk, const float *query, size_t position)
{
    size_t lane = position % KEY_BLOCK;
    const uint16_t *key = chunk->keys + (position - lane) * chunk->head_size + lane;
    float sum = 0;
    for (size_t i = 0; i < chunk->head_size; i++)
        sum = fmaf(query[i], half_to_float(key[i * KEY_BLOCK]), sum);
    return sum;
}

static struct softmax_part attend_one(const struct attention_chunk *chunk, const float *query,
                                      size_t expired, size_t visible, float *out)
{
    float scores[ATTENTION_CHUNK];
    float largest = -INFINITY;
    for (size_t position = expired; position < visible; position++) {
        scores[position] = score(chunk, query, position);
        largest = scores[position] > largest ? scores[position] : largest;
    }

    float lanes[SUM_LANES] = {0};
    memset(out, 0, chunk->head_size * sizeof *out);
    for (size_t position = expired; position < visible; position++) {
        float weight = exp2_negative(scores[position] - largest);
        lanes[position % SUM_LANES] += weight;
        const uint16_t *value = chunk->values + position * chunk->head_size;
        for (size_t i = 0; i < chunk->head_size; i++)
            out[i] = fmaf(weight, half_to_float(value[i]), out[i]);
    }
    return (struct softmax_part){largest, sum_of_lanes(lanes)};
}

void portable_attend(const struct attention_chunk *chunk)
{
    for (size_t q = 0; q < chunk->count; q++) {
        size_t at = q * chunk->head_size;
        chunk->parts[q] = attend_one(chunk, chunk->queries + at, attention_expired(chunk, q),
                                     chunk->visible[q], chunk->out + at);
    }
}
