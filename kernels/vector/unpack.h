/* One small function for each format, which takes a group of 32 weights out of a tile: LANES rows,
 * one to a lane. Offsets are those of a block whose parts are in the order of interleave.c. */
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
    size_t lane_stride; /* between rows, for a format that is not interleaved */
};

/* What the tile loops know of a format. Each is a constant where they are instantiated. */
struct vector_format {
    void (*unpack)(struct tile_block block, size_t group, struct weight_group *out);
    size_t block_size;
    size_t groups; /* in a block */
    size_t spans;  /* in a group */
    size_t bits;   /* of a value */
    enum zero_point zero;
    bool has_offsets;
    bool in_place;
};

#define EACH_BYTE(value) ((value)*0x01010101U)
#define ZERO_OF_BYTES (DOT_NEEDS_UNSIGNED ? ZERO_128 : ZERO_NONE)

INLINE uvec word_at(struct tile_block block, size_t offset)
{
    return (uvec)load_floats(block.bytes + offset * LANES);
}

INLINE fvec half_at(struct tile_block block, size_t offset)
{
    return load_halves(block.bytes + offset * LANES);
}

/* In each of four bytes, moves `count` bits from bit `from` to bit `to` and clears the rest. */
INLINE uvec fields(uvec word, size_t from, size_t count, size_t to)
{
    uvec moved = from >= to ? word >> (uint32_t)(from - to) : word << (uint32_t)(to - from);
    return moved & EACH_BYTE(((1U << count) - 1) << to);
}

/* `count` bits of byte `index` of the array at `offset`, from bit `from` up. */
INLINE ivec bits_at(struct tile_block block, size_t offset, size_t index, size_t from, size_t count)
{
    uvec word = word_at(block, offset + index / 4 * 4);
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

/* Bit e of the word is the fifth bit of value e. The product puts four bits in four bytes. */
INLINE void add_fifth_bits(uvec high, struct weight_group *out)
{
    UNROLL
    for (uint32_t i = 0; i < GROUP_WORDS; i++)
        out->words[i] |= (high >> 4 * i & 15) * 0x02040810U & EACH_BYTE(0x10U);
}

INLINE void apply_iq4_table(struct weight_group *out)
{
    UNROLL
    for (size_t i = 0; i < GROUP_WORDS; i++)
        out->words[i] = signed_bytes(lookup_bytes(quant_iq4_values, out->words[i]));
}

INLINE void unpack_q8_0(struct tile_block block, size_t group, struct weight_group *out)
{
    (void)group;
    load_transposed(block.bytes + 2, block.lane_stride, out->words);
    UNROLL
    for (size_t i = 0; i < GROUP_WORDS; i++)
        out->words[i] = signed_bytes(out->words[i]);
    out->scales[0] = gather_halves(block.bytes, block.lane_stride);
}

INLINE void unpack_q4_0(struct tile_block block, size_t group, struct weight_group *out)
{
    (void)group;
    unpack_nibbles(block, 2, out);
    out->scales[0] = half_at(block, 0);
}

INLINE void unpack_q4_1(struct tile_block block, size_t group, struct weight_group *out)
{
    (void)group;
    unpack_nibbles(block, 4, out);
    out->scales[0] = half_at(block, 0);
    out->offsets[0] = half_at(block, 2);
}

INLINE void unpack_q5_0(struct tile_block block, size_t group, struct weight_group *out)
{
    (void)group;
    unpack_nibbles(block, 6, out);
    add_fifth_bits(word_at(block, 2), out);
    out->scales[0] = half_at(block, 0);
}

INLINE void unpack_q5_1(struct tile_block block, size_t group, struct weight_group *out)
{
    (void)group;
    unpack_nibbles(block, 8, out);
    add_fifth_bits(word_at(block, 4), out);
    out->scales[0] = half_at(block, 0);
    out->offsets[0] = half_at(block, 2);
}

INLINE void unpack_iq4_nl(struct tile_block block, size_t group, struct weight_group *out)
{
    unpack_q4_0(block, group, out);
    apply_iq4_table(out);
}

INLINE void unpack_iq4_xs(struct tile_block block, size_t group, struct weight_group *out)
{
    unpack_nibbles(block, 8 + 16 * group, out);
    apply_iq4_table(out);
    ivec low = bits_at(block, 4, group / 2, group % 2 * 4, 4);
    ivec high = (ivec)(load_shorts(block.bytes + (size_t)2 * LANES) >> (uint32_t)(2 * group) & 3);
    out->scales[0] = half_at(block, 0) * to_floats((low | high << 4) - 32);
}

/* Of some runs of 32 bytes at `offset`, the first two take turns word by word. */
INLINE uvec zipped_word(struct tile_block block, size_t offset, size_t run, size_t word)
{
    return word_at(block, offset + (run < 2 ? 8 * word + 4 * run : 32 * run + 4 * word));
}

INLINE void unpack_q2_k(struct tile_block block, size_t group, struct weight_group *out)
{
    UNROLL
    for (size_t i = 0; i < GROUP_WORDS; i++)
        out->words[i] = fields(word_at(block, 20 + group / 4 * 32 + 4 * i), group % 4 * 2, 2, 0) |
                        EACH_BYTE(32U);
    UNROLL
    for (size_t half = 0; half < 2; half++) {
        size_t span = 2 * group + half;
        out->scales[half] = half_at(block, 0) * to_floats(bits_at(block, 4, span, 0, 4));
        out->offsets[half] = -half_at(block, 2) * to_floats(bits_at(block, 4, span, 4, 4));
    }
}

INLINE void unpack_q3_k(struct tile_block block, size_t group, struct weight_group *out)
{
    UNROLL
    for (size_t i = 0; i < GROUP_WORDS; i++) {
        uvec low = fields(zipped_word(block, 14, 1 + group / 4, i), group % 4 * 2, 2, 0);
        uvec high = fields(zipped_word(block, 14, 0, i), group, 1, 2);
        out->words[i] = (low | high) + EACH_BYTE(32U - 4U);
    }
    UNROLL
    for (size_t half = 0; half < 2; half++) {
        size_t span = 2 * group + half;
        ivec low = bits_at(block, 2, span % 8, span / 8 * 4, 4);
        ivec high = bits_at(block, 10, span % 4, span / 4 * 2, 2);
        out->scales[half] = half_at(block, 0) * to_floats((low | high << 4) - 32);
    }
}

/* Q4_K and Q5_K pack eight 6-bit scales (which = 0) and eight minima (which = 1) in 12 bytes. */
INLINE fvec six_bits(struct tile_block block, size_t group, size_t which)
{
    uvec first = word_at(block, 4 + 4 * which);
    uvec four = group < 4 ? fields(first, 0, 6, 0)
                          : fields(word_at(block, 12), 4 * which, 4, 0) | fields(first, 6, 2, 4);
    return to_floats((ivec)(four >> (uint32_t)(group % 4 * 8) & 0xFF));
}

INLINE void unpack_six_bit_scales(struct tile_block block, size_t group, struct weight_group *out)
{
    out->scales[0] = half_at(block, 0) * six_bits(block, group, 0);
    out->offsets[0] = -half_at(block, 2) * six_bits(block, group, 1);
}

INLINE void unpack_q4_k(struct tile_block block, size_t group, struct weight_group *out)
{
    UNROLL
    for (size_t i = 0; i < GROUP_WORDS; i++)
        out->words[i] = fields(word_at(block, 16 + group / 2 * 32 + 4 * i), group % 2 * 4, 4, 0);
    unpack_six_bit_scales(block, group, out);
}

INLINE void unpack_q5_k(struct tile_block block, size_t group, struct weight_group *out)
{
    UNROLL
    for (size_t i = 0; i < GROUP_WORDS; i++)
        out->words[i] = fields(zipped_word(block, 16, 0, i), group, 1, 4) |
                        fields(zipped_word(block, 16, 1 + group / 2, i), group % 2 * 4, 4, 0);
    unpack_six_bit_scales(block, group, out);
}

INLINE void unpack_q6_k(struct tile_block block, size_t group, struct weight_group *out)
{
    size_t offset = 18 + group / 4 * 96;
    UNROLL
    for (size_t i = 0; i < GROUP_WORDS; i++)
        out->words[i] =
            fields(zipped_word(block, offset, 0, i), group % 4 * 2, 2, 4) |
            fields(zipped_word(block, offset, 1 + group % 2, i), group / 2 % 2 * 4, 4, 0);
    UNROLL
    for (size_t half = 0; half < 2; half++) {
        size_t span = 2 * group + half;
        uvec topmost = word_at(block, 2 + span / 4 * 4) << (uint32_t)(24 - span % 4 * 8);
        out->scales[half] = half_at(block, 0) * to_floats((ivec)topmost >> 24);
    }
}

/* clang-format off */
/*    type          name    bytes groups spans bits zero           offsets in place */
#define VECTOR_LAYOUTS(X)                                                         \
    X(QUANT_Q8_0,   q8_0,   34,   1,     1,    8,   ZERO_OF_BYTES, false,  true)  \
    X(QUANT_Q4_0,   q4_0,   18,   1,     1,    4,   ZERO_8,        false,  false) \
    X(QUANT_Q4_1,   q4_1,   20,   1,     1,    4,   ZERO_NONE,     true,   false) \
    X(QUANT_Q5_0,   q5_0,   22,   1,     1,    5,   ZERO_16,       false,  false) \
    X(QUANT_Q5_1,   q5_1,   24,   1,     1,    5,   ZERO_NONE,     true,   false) \
    X(QUANT_Q2_K,   q2_k,   84,   8,     2,    6,   ZERO_32_LOW,   true,   false) \
    X(QUANT_Q3_K,   q3_k,   110,  8,     2,    6,   ZERO_32_LOW,   false,  false) \
    X(QUANT_Q4_K,   q4_k,   144,  8,     1,    4,   ZERO_NONE,     true,   false) \
    X(QUANT_Q5_K,   q5_k,   176,  8,     1,    5,   ZERO_NONE,     true,   false) \
    X(QUANT_Q6_K,   q6_k,   210,  8,     2,    6,   ZERO_32_LOW,   false,  false) \
    X(QUANT_IQ4_NL, iq4_nl, 18,   1,     1,    8,   ZERO_OF_BYTES, false,  false) \
    X(QUANT_IQ4_XS, iq4_xs, 136,  8,     1,    8,   ZERO_OF_BYTES, false,  false)
/* clang-format on */
