/* Loops that measure peak memory bandwidth and arithmetic rates, the ceilings for real kernels. */
#pragma once

#include "kernels/vector/matmul.h"

enum {
    PROBE_AHEAD = 1024,
    PROBE_CHAINS = 12, /* enough to hide any latency, and few enough for sixteen registers */
};

INLINE size_t read_streams(const uint8_t *bytes, size_t size, size_t streams,
                           enum prefetch_kind kind, uint32_t *checksum)
{
    /* An odd number of lines apart, so that the streams do not meet in one cache set. */
    size_t length = ((size / streams / LINE_SIZE - 1) | 1) * LINE_SIZE;
    uvec sum = {0};
    for (size_t at = 0; at < length; at += LINE_SIZE) {
        for (size_t stream = 0; stream < streams; stream++) {
            const uint8_t *line = bytes + stream * length + at;
            if (kind == PREFETCH_SPREAD && at % SPREAD_STEP == 0)
                prefetch_spread(line, UINTPTR_MAX);
            prefetch(line, 0, (struct lookahead){kind, .bytes = PROBE_AHEAD});
            sum ^= (uvec)load_floats(line);
        }
    }
    *checksum += largest_unsigned(sum);
    return length * streams;
}

static size_t probe_memory(const uint8_t *bytes, size_t size, size_t way, uint32_t *checksum)
{
    const size_t plain = 5; /* 1, 2, 4, 8 and 16 streams */
    if (way < plain)
        return read_streams(bytes, size, (size_t)1 << way, PREFETCH_NONE, checksum);
    if (way < 2 * plain)
        return read_streams(bytes, size, (size_t)1 << (way - plain), PREFETCH_L1, checksum);
    return read_streams(bytes, size, (size_t)1 << (way - 2 * plain), PREFETCH_SPREAD, checksum);
}

static inline size_t probe_integers(const struct activation_group *groups, size_t count,
                                    uint32_t *checksum)
{
    enum { DOTS = TILES * BATCH_TOKENS };
    struct dot dots[DOTS] = {0};
    uvec weights[TILES];
    for (size_t tile = 0; tile < TILES; tile++)
        weights[tile] = splat_bits((*checksum + tile) & 0x0F0F0F0FU);
    size_t done = 0;
    for (; done + BATCH_TOKENS <= count; done += BATCH_TOKENS) {
        UNROLL
        for (size_t word = 0; word < GROUP_WORDS; word++) {
            UNROLL
            for (size_t i = 0; i < DOTS; i++)
                dot_add(&dots[i], weights[i % TILES], groups[done + i / TILES].values, word, 4);
        }
    }
    UNROLL
    for (size_t i = 0; i < DOTS; i++)
        *checksum += largest_unsigned(dots[i].sum);
    return 2 * done * QUANT_GROUP * TILES * LANES;
}

static size_t probe_floats(size_t rounds, uint32_t *checksum)
{
    fvec sums[PROBE_CHAINS];
    fvec half = splat(0.5F + (float)(*checksum % 2) / 4);
    UNROLL
    for (size_t i = 0; i < PROBE_CHAINS; i++)
        sums[i] = splat((float)i);
    for (size_t round = 0; round < rounds; round++) {
        UNROLL
        for (size_t i = 0; i < PROBE_CHAINS; i++)
            sums[i] = fmadd(sums[i], half, half);
    }
    UNROLL
    for (size_t i = 0; i < PROBE_CHAINS; i++)
        *checksum += largest_unsigned((uvec)sums[i]);
    return 2 * rounds * PROBE_CHAINS * LANES;
}
