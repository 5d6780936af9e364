/* From each format's stored block to `struct quant_block`. */
#include "kernels/quant/blocks.h"
#include "kernels/quant/half.h"

const int8_t quant_iq4_values[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                     1,    13,   25,  38,  53,  69,  89,  113};

static float load_half(const stored_half bytes)
{
    return half_to_float(load_u16(bytes));
}

/* Adds a plane's bits to `count` values. Inlined, the loops have fixed lengths and vectorize. */
static inline __attribute__((always_inline)) void
add_plane(int8_t *restrict values, size_t count, const uint8_t *restrict bytes, struct plane plane)
{
    unsigned mask = (1U << plane.bits) - 1;
    for (const int8_t *end = values + count; values < end; bytes += plane.stride) {
#pragma GCC unroll 8
        for (unsigned shift = 0; shift < 8; shift += plane.bits, values += plane.stride)
            for (size_t i = 0; i < plane.stride; i++)
                values[i] = (int8_t)(values[i] + ((bytes[i] >> shift & mask) << plane.position));
    }
}

static void start_narrow(struct quant_block *block, const stored_half d, int zero_point)
{
    block->d = load_half(d);
    block->scales[0] = 1;
    memset(block->values, -zero_point, QUANT_GROUP);
}

static void start_narrow_with_minimum(struct quant_block *block, const stored_half d,
                                      const stored_half m)
{
    start_narrow(block, d, 0);
    block->m = load_half(m);
    block->offsets[0] = 1;
}

static void start_wide(struct quant_block *block, const stored_half d, int zero_point)
{
    block->d = load_half(d);
    memset(block->values, -zero_point, QUANT_BLOCK_MAX);
}

static void look_up_iq4(int8_t *values, const stored_nibbles nibbles)
{
    for (size_t i = 0; i < 16; i++) {
        values[i] = quant_iq4_values[nibbles[i] & 15];
        values[i + 16] = quant_iq4_values[nibbles[i] >> 4];
    }
}

static void unpack_six_bit_scales(struct quant_block *block, const uint8_t *bytes)
{
    for (size_t i = 0; i < 4; i++) {
        block->scales[i] = (int8_t)(bytes[i] & 63);
        block->offsets[i] = bytes[i + 4] & 63;
        block->scales[i + 4] = (int8_t)((bytes[i + 8] & 15) | (bytes[i] >> 6) << 4);
        block->offsets[i + 4] = (uint8_t)(bytes[i + 8] >> 4 | (bytes[i + 4] >> 6) << 4);
    }
}

void unpack_q8_0(const uint8_t *bytes, struct quant_block *block)
{
    const struct block_q8_0 *stored = (const void *)bytes;
    start_narrow(block, stored->d, 0);
    memcpy(block->values, stored->values, sizeof stored->values);
}

void unpack_q4_0(const uint8_t *bytes, struct quant_block *block)
{
    const struct block_q4_0 *stored = (const void *)bytes;
    start_narrow(block, stored->d, 8);
    add_plane(block->values, QUANT_GROUP, stored->low, PLANE_NIBBLES);
}

void unpack_q4_1(const uint8_t *bytes, struct quant_block *block)
{
    const struct block_q4_1 *stored = (const void *)bytes;
    start_narrow_with_minimum(block, stored->d, stored->m);
    add_plane(block->values, QUANT_GROUP, stored->low, PLANE_NIBBLES);
}

void unpack_q5_0(const uint8_t *bytes, struct quant_block *block)
{
    const struct block_q5_0 *stored = (const void *)bytes;
    start_narrow(block, stored->d, 16);
    add_plane(block->values, QUANT_GROUP, stored->low, PLANE_NIBBLES);
    add_plane(block->values, QUANT_GROUP, stored->high, PLANE_Q5_HIGH);
}

void unpack_q5_1(const uint8_t *bytes, struct quant_block *block)
{
    const struct block_q5_1 *stored = (const void *)bytes;
    start_narrow_with_minimum(block, stored->d, stored->m);
    add_plane(block->values, QUANT_GROUP, stored->low, PLANE_NIBBLES);
    add_plane(block->values, QUANT_GROUP, stored->high, PLANE_Q5_HIGH);
}

void unpack_q2_k(const uint8_t *bytes, struct quant_block *block)
{
    const struct block_q2_k *stored = (const void *)bytes;
    start_wide(block, stored->d, 0);
    block->m = -load_half(stored->dmin);
    for (size_t i = 0; i < 16; i++) {
        block->scales[i] = (int8_t)(stored->scales[i] & 15);
        block->offsets[i] = stored->scales[i] >> 4;
    }
    add_plane(block->values, QUANT_BLOCK_MAX, stored->low, PLANE_Q2_K);
}

void unpack_q3_k(const uint8_t *bytes, struct quant_block *block)
{
    const struct block_q3_k *stored = (const void *)bytes;
    start_wide(block, stored->d, 4);
    memset(block->scales, -32, 16);
    add_plane(block->scales, 16, stored->scales_low, (struct plane){4, 0, 8});
    add_plane(block->scales, 16, stored->scales_high, (struct plane){2, 4, 4});
    add_plane(block->values, QUANT_BLOCK_MAX, stored->low, PLANE_Q2_K);
    add_plane(block->values, QUANT_BLOCK_MAX, stored->high, PLANE_Q3_K_HIGH);
}

void unpack_q4_k(const uint8_t *bytes, struct quant_block *block)
{
    const struct block_q4_k *stored = (const void *)bytes;
    start_wide(block, stored->d, 0);
    block->m = -load_half(stored->dmin);
    unpack_six_bit_scales(block, stored->scales);
    add_plane(block->values, QUANT_BLOCK_MAX, stored->low, PLANE_Q4_K);
}

void unpack_q5_k(const uint8_t *bytes, struct quant_block *block)
{
    const struct block_q5_k *stored = (const void *)bytes;
    start_wide(block, stored->d, 0);
    block->m = -load_half(stored->dmin);
    unpack_six_bit_scales(block, stored->scales);
    add_plane(block->values, QUANT_BLOCK_MAX, stored->low, PLANE_Q4_K);
    add_plane(block->values, QUANT_BLOCK_MAX, stored->high, PLANE_Q5_K_HIGH);
}

void unpack_q6_k(const uint8_t *bytes, struct quant_block *block)
{
    const struct block_q6_k *stored = (const void *)bytes;
    start_wide(block, stored->d, 32);
    memcpy(block->scales, stored->scales, sizeof stored->scales);
    add_plane(block->values, QUANT_BLOCK_MAX, stored->low, PLANE_Q6_K_LOW);
    add_plane(block->values, QUANT_BLOCK_MAX, stored->high, PLANE_Q6_K_HIGH);
}

void unpack_iq4_nl(const uint8_t *bytes, struct quant_block *block)
{
    const struct block_q4_0 *stored = (const void *)bytes;
    start_narrow(block, stored->d, 0);
    look_up_iq4(block->values, stored->low);
}

void unpack_iq4_xs(const uint8_t *bytes, struct quant_block *block)
{
    const struct block_iq4_xs *stored = (const void *)bytes;
    block->d = load_half(stored->d);
    memset(block->scales, -32, 8);
    add_plane(block->scales, 8, stored->scales_low, (struct plane){4, 0, 1});
    add_plane(block->scales, 8, stored->scales_high, (struct plane){2, 4, 1});
    for (size_t group = 0; group < 8; group++)
        look_up_iq4(block->values + group * QUANT_GROUP, stored->low[group]);
}
