/* Helpers for the formats' vector unpackers in kernels/quant. An unpacker takes a group of 32
 * weights out of a tile: LANES rows, one to a lane. Offsets are those of a block whose bytes are in
 * its `struct quant_order`. */
#pragma once

#include "kernels/vector/types.h"

struct weight_group {
    uvec words[GROUP_WORDS]; /* four values to a lane */
    fvec scales[2];          /* for each span */
    fvec offsets[2];
};

/* Where a block of a tile is. */
struct tile_block {
    const uint8_t *bytes;
    const uint8_t *header; /* the same address, for fields that several groups read */
    size_t lane_stride;    /* between rows, for a format that is not interleaved */
};

#define EACH_BYTE(value) ((value)*0x01010101U)
#define ZERO_OF_BYTES (DOT_NEEDS_UNSIGNED ? 128 : 0)

INLINE uvec word_at(struct tile_block block, size_t offset)
{
    return (uvec)load_floats(block.bytes + offset * LANES);
}

INLINE fvec half_at(struct tile_block block, size_t offset)
{
    return load_halves(block.header + offset * LANES);
}

INLINE uvec header_word_at(struct tile_block block, size_t offset)
{
    return (uvec)load_floats(block.header + offset * LANES);
}

#ifndef HAS_BYTE_SHIFTS /* with them, simd.h has shorter forms of these two */
/* In each of four bytes, moves `count` bits from bit `from` to bit `to` and clears the rest. */
INLINE uvec fields(uvec word, size_t from, size_t count, size_t to)
{
    uvec moved = from >= to ? word >> (uint32_t)(from - to) : word << (uint32_t)(to - from);
    return moved & EACH_BYTE(((1U << count) - 1) << to);
}

/* In each of four bytes, a nibble of `low` with `count` bits of `high` above it. As a function
 * it makes gcc's x86 batch loops longer. */
#define JOIN_FIELDS(low, low_from, high, from, count) \
    (fields(high, from, count, 4) | fields(low, low_from, 4, 0))
#endif

/* `count` bits of the array at `offset`, from bit `from` of byte `index` up, within one word. */
INLINE ivec bits_at(struct tile_block block, size_t offset, size_t index, size_t from, size_t count)
{
    uvec word = header_word_at(block, offset + index / 4 * 4);
    return (ivec)(word >> (uint32_t)(index % 4 * 8 + from) & ((1U << count) - 1));
}

INLINE uvec signed_bytes(uvec word)
{
    return DOT_NEEDS_UNSIGNED ? word ^ EACH_BYTE(0x80U) : word;
}

/* Sixteen bytes: the first half of the group in their low nibbles, the second in the high. */
INLINE void unpack_nibbles(struct tile_block block, size_t offset, struct weight_group *out)
{
    UNROLL
    for (size_t i = 0; i < GROUP_WORDS; i++)
        out->words[i] = fields(word_at(block, offset + i % 4 * 4), i / 4 * 4, 4, 0);
}

/* Replaces each value, which is below 16, by that entry of the table plus the zero point. */
INLINE void apply_table(const int8_t table[16], uint8_t zero, struct weight_group *out)
{
    uint8_t entries __attribute__((vector_size(16)));
    memcpy(&entries, table, sizeof entries);
    entries += zero;
    UNROLL
    for (size_t i = 0; i < GROUP_WORDS; i++)
        out->words[i] = lookup_bytes(&entries, out->words[i]);
}

/* Each lane of `pairs` holds two 16-bit indices, whose entries go to `first` and `second`. Gather
 * instructions are slower than this on Zen 3, and microcode cripples them on several Intel CPUs. */
INLINE void lookup_pairs(const uint32_t *table, uvec pairs, uvec *first, uvec *second)
{
    /* Four indices leave the vector at a time. */
    uint64_t fours __attribute__((vector_size(sizeof pairs)));
    memcpy(&fours, &pairs, sizeof pairs);
    uvec low = {0}, high = {0};
    UNROLL
    for (size_t lane = 0; lane < LANES; lane++) {
        uint64_t pair = fours[lane / 2] >> lane % 2 * 32;
        low[lane] = table[pair & 0xFFFF];
        high[lane] = table[pair >> 16 & 0xFFFF];
    }
    *first = low;
    *second = high;
}
