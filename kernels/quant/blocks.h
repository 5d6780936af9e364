/* How each format lays out a block, and the functions behind the table in quant.c. Every field is
 * bytes, so a block may sit at any address. Nibbles and bit pairs count from the low end. */
#pragma once

#include "kernels/quant/quant.h"

typedef uint8_t stored_half[2];

/* Thirty-two levels: the first sixteen in the low nibbles, the rest in the high ones. */
typedef uint8_t stored_nibbles[16];

struct block_q8_0 {
    stored_half d;
    int8_t values[32];
};

/* IQ4_NL too, whose levels index a table. */
struct block_q4_0 {
    stored_half d;
    stored_nibbles low;
};

struct block_q4_1 {
    stored_half d, m;
    stored_nibbles low;
};

struct block_q5_0 {
    stored_half d;
    uint8_t high[4]; /* bit e is the fifth bit of level e */
    stored_nibbles low;
};

struct block_q5_1 {
    stored_half d, m;
    uint8_t high[4];
    stored_nibbles low;
};

/* The wide blocks hold eight groups of 32 levels, in planes: see `struct plane`. */
struct block_q2_k {
    uint8_t scales[16]; /* a scale in the low nibble, an offset in the high one */
    uint8_t low[64];
    stored_half d, dmin;
};

struct block_q3_k {
    uint8_t high[32];
    uint8_t low[64];
    uint8_t scales_low[8], scales_high[4];
    stored_half d;
};

struct block_q4_k {
    stored_half d, dmin;
    uint8_t scales[12]; /* eight scales and eight offsets of six bits */
    uint8_t low[128];
};

struct block_q5_k {
    stored_half d, dmin;
    uint8_t scales[12];
    uint8_t high[32];
    uint8_t low[128];
};

struct block_q6_k {
    uint8_t low[128];
    uint8_t high[64];
    int8_t scales[16];
    stored_half d;
};

struct block_iq4_xs {
    stored_half d;
    uint8_t scales_high[2], scales_low[4];
    stored_nibbles low[8];
};

/* Some bits of every level in a block. A run of `stride` bytes takes the next `stride` levels in
 * its lowest bits, the following `stride` in the bits above, and so on until its bytes are full. */
struct plane {
    unsigned bits;     /* how many of each level's bits */
    unsigned position; /* and the lowest of them */
    size_t stride;
};

#define PLANE_NIBBLES ((struct plane){4, 0, 16})
#define PLANE_Q5_HIGH ((struct plane){1, 4, 1})
#define PLANE_Q2_K ((struct plane){2, 0, 32})
#define PLANE_Q3_K_HIGH ((struct plane){1, 2, 32})
#define PLANE_Q4_K ((struct plane){4, 0, 32})
#define PLANE_Q5_K_HIGH ((struct plane){1, 4, 32})
#define PLANE_Q6_K_LOW ((struct plane){4, 0, 64})
#define PLANE_Q6_K_HIGH ((struct plane){2, 4, 32})

void unpack_q8_0(const uint8_t *bytes, struct quant_block *block);
void unpack_q4_0(const uint8_t *bytes, struct quant_block *block);
void unpack_q4_1(const uint8_t *bytes, struct quant_block *block);
void unpack_q5_0(const uint8_t *bytes, struct quant_block *block);
void unpack_q5_1(const uint8_t *bytes, struct quant_block *block);
void unpack_q2_k(const uint8_t *bytes, struct quant_block *block);
void unpack_q3_k(const uint8_t *bytes, struct quant_block *block);
void unpack_q4_k(const uint8_t *bytes, struct quant_block *block);
void unpack_q5_k(const uint8_t *bytes, struct quant_block *block);
void unpack_q6_k(const uint8_t *bytes, struct quant_block *block);
void unpack_iq4_nl(const uint8_t *bytes, struct quant_block *block);
void unpack_iq4_xs(const uint8_t *bytes, struct quant_block *block);

void quantize_f32(const float *values, uint8_t *bytes, size_t count);
void quantize_f16(const float *values, uint8_t *bytes, size_t count);
void quantize_q8_0(const float *values, uint8_t *bytes, size_t count);
void quantize_q4_0(const float *values, uint8_t *bytes, size_t count);
void quantize_q5_0(const float *values, uint8_t *bytes, size_t count);
void quantize_q5_1(const float *values, uint8_t *bytes, size_t count);
void quantize_q4_k(const float *values, uint8_t *bytes, size_t count);
void quantize_q5_k(const float *values, uint8_t *bytes, size_t count);
void quantize_q6_k(const float *values, uint8_t *bytes, size_t count);
