/* The formats that weights are stored in, with the functions that read and write them. Stored bytes
 * may have any alignment. */
#pragma once

#include "kernels/quant/block.h"

/* Every GGUF type and its id. vitro runs the floats and those in formats.h. */
/* clang-format off */
#define QUANT_TYPES(X)                                                              \
    X(F32, 0) X(F16, 1) X(Q4_0, 2) X(Q4_1, 3) X(Q4_2, 4)                            \
    X(Q4_3, 5) X(Q5_0, 6) X(Q5_1, 7) X(Q8_0, 8) X(Q8_1, 9)                          \
    X(Q2_K, 10) X(Q3_K, 11) X(Q4_K, 12) X(Q5_K, 13) X(Q6_K, 14)                     \
    X(Q8_K, 15) X(IQ2_XXS, 16) X(IQ2_XS, 17) X(IQ3_XXS, 18) X(IQ1_S, 19)            \
    X(IQ4_NL, 20) X(IQ3_S, 21) X(IQ2_S, 22) X(IQ4_XS, 23) X(I8, 24)                 \
    X(I16, 25) X(I32, 26) X(I64, 27) X(F64, 28) X(IQ1_M, 29)                        \
    X(BF16, 30) X(Q4_0_4_4, 31) X(Q4_0_4_8, 32) X(Q4_0_8_8, 33) X(TQ1_0, 34)        \
    X(TQ2_0, 35) X(IQ4_NL_4_4, 36) X(IQ4_NL_4_8, 37) X(IQ4_NL_8_8, 38) X(MXFP4, 39) \
    X(NVFP4, 40) X(Q1_0, 41) X(Q2_0, 42)

#define QUANT_ENUMERATOR(name, id) QUANT_##name = (id),
enum quant_type { QUANT_TYPES(QUANT_ENUMERATOR) QUANT_TYPE_LIMIT };
/* clang-format on */

struct quant_format {
    const char *name;
    enum quant_type type;
    bool has_offsets;    /* if not, m and `offsets` are not set */
    size_t block_length; /* weights in a block; 1 for floats */
    size_t block_size;   /* its bytes */
    size_t scale_span;   /* weights that share an entry of `scales` */
    /* These two are null for floats. */
    const struct quant_order *order;
    void (*unpack)(const uint8_t *bytes, struct quant_block *block);
    /* Writes `count` weights, a whole number of blocks. Null if vitro only reads the format. */
    void (*quantize)(const float *values, uint8_t *bytes, size_t count);
};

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
