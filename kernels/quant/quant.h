/* The formats that weights are stored in: one table row each, with the functions that read and
 * write them. Stored bytes may have any alignment. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The values are GGUF's type ids. */
enum quant_type {
    QUANT_F32 = 0,
    QUANT_F16 = 1,
    QUANT_Q4_0 = 2,
    QUANT_Q4_1 = 3,
    QUANT_Q5_0 = 6,
    QUANT_Q5_1 = 7,
    QUANT_Q8_0 = 8,
    QUANT_Q2_K = 10,
    QUANT_Q3_K = 11,
    QUANT_Q4_K = 12,
    QUANT_Q5_K = 13,
    QUANT_Q6_K = 14,
    QUANT_IQ4_NL = 20,
    QUANT_IQ4_XS = 23,
    QUANT_BF16 = 30,
    QUANT_TYPE_LIMIT,
};

enum {
    QUANT_GROUP = 32,      /* weights in the smallest block */
    QUANT_BLOCK_MAX = 256, /* and in the largest */
};

/* A block taken apart. With s = e / format.scale_span, weight e is
 *     (d * scales[s]) * values[e] + m * offsets[s]
 * A format with one scale has scales[0] = 1; offsets[0] is then 1 if it has a minimum. K formats
 * subtract their minimum, so their m is the stored dmin negated. */
struct quant_block {
    float d;
    float m;
    int8_t scales[QUANT_BLOCK_MAX / 16];
    uint8_t offsets[QUANT_BLOCK_MAX / 16];
    int8_t values[QUANT_BLOCK_MAX]; /* with the zero point removed or the table applied */
};

struct quant_format {
    const char *name;
    enum quant_type type;
    bool has_offsets;    /* if not, m and `offsets` are not set */
    size_t block_length; /* weights in a block; 1 for floats */
    size_t block_size;   /* its bytes */
    size_t scale_span;   /* weights that share an entry of `scales` */
    /* Null for floats. */
    void (*unpack)(const uint8_t *bytes, struct quant_block *block);
    /* Writes `count` weights, a whole number of blocks. Null if vitro only reads the format. */
    void (*quantize)(const float *values, uint8_t *bytes, size_t count);
};

/* The sixteen values of IQ4_NL and IQ4_XS. */
extern const int8_t quant_iq4_values[16];

/* Null if vitro cannot run this GGUF type id. */
const struct quant_format *quant_format_of(uint32_t type);

/* The name of any GGUF type id, supported or not; null if it has none. */
const char *quant_type_name(uint32_t type);

/* Reads `count` weights, a whole number of blocks. */
void quant_dequantize(const struct quant_format *format, const uint8_t *bytes, float *values,
                      size_t count);

static inline bool quant_is_float(const struct quant_format *format)
{
    return format->block_length == 1;
}

/* The bytes that `count` weights take. */
static inline size_t quant_size(const struct quant_format *format, size_t count)
{
    return count / format->block_length * format->block_size;
}
