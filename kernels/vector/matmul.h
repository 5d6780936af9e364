/* Matmul of any weights: the loops of matmul_stream.h and matmul_batch.h, compiled for each format.
 */
#pragma once

#include "kernels/vector/floats.h"
#include "kernels/vector/matmul_batch.h"
#include "kernels/vector/matmul_stream.h"

/* After unpack.h, whose helpers it uses. */
#include "kernels/quant/formats.h"

/* clang-format off */
#define VECTOR_FORMAT(name, length, span, offsets, bits, zero, quantizer)                          \
    (struct vector_format){unpack_##name, sizeof(struct block_##name), (length) / QUANT_GROUP,     \
                           QUANT_GROUP / (span), bits, zero, offsets, false}
/* clang-format on */
#define DEFINE_STREAM(type, name, ...)                        \
    static void stream_##name(const struct matmul_args *args) \
    {                                                         \
        stream(VECTOR_FORMAT(name, __VA_ARGS__), args);       \
    }
#define DEFINE_BATCH(type, name, ...)                        \
    static void batch_##name(const struct matmul_args *args) \
    {                                                        \
        batch(VECTOR_FORMAT(name, __VA_ARGS__), args);       \
    }
QUANT_DIRECT_FORMATS(DEFINE_STREAM)
QUANT_FORMATS(DEFINE_BATCH)

INLINE struct vector_format stored_q8_0(void)
{
    return (struct vector_format){
        unpack_stored_q8_0, sizeof(struct block_q8_0), .groups = 1,     .spans = 1,
        .bits = 8,          .zero = ZERO_OF_BYTES,     .in_place = true};
}

static void matmul_stored_q8_0(const struct matmul_args *args)
{
    if (args->tokens > STREAM_TOKENS)
        batch(stored_q8_0(), args);
    else
        stream(stored_q8_0(), args);
}

static inline void matmul(const struct matmul_args *args)
{
#define STREAM_OR_BATCH(type, name, ...) [QUANT_##type] = {stream_##name, batch_##name},
#define ALWAYS_BATCH(type, name, ...) [QUANT_##type] = {batch_##name, batch_##name},
    static void (*const matmuls[QUANT_TYPE_LIMIT][2])(const struct matmul_args *) = {
        QUANT_DIRECT_FORMATS(STREAM_OR_BATCH) QUANT_CODEBOOK_FORMATS(ALWAYS_BATCH)};
    if (quant_is_float(args->format))
        matmul_floats(args);
    else if (args->stored)
        matmul_stored_q8_0(args);
    else
        matmuls[args->format->type][args->tokens > STREAM_TOKENS](args);
}
