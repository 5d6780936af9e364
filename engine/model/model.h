/* A model's weights, checked against its shape and laid out for one instruction set. They do not
 * change once loaded, so any number of sequences and threads may use them. */
#pragma once

#include "engine/gguf/model_file.h"
#include "engine/model/arena.h"
#include "engine/model/block.h"
#include "engine/model/matrix.h"

struct layer {
    struct block mixer, ffn;
};

struct model {
    struct shape shape;
    const struct kernels *kernels;
    const struct model_file *file;
    struct matrix embedding_matrix;
    const struct matrix *embedding; /* that, or the output if they are tied */
    struct layer *layers;
    float *output_norm;
    struct matrix output;
    float *rope_divisors;      /* null if there are none */
    float *long_rope_divisors; /* LongRoPE's, past the original context */
    bool rope_halves;          /* RoPE pairs the two halves of a head, not neighbours */
    bool quantized;            /* any matrix is */
    struct matrix *matrices;   /* a list of all that a forward pass multiplies by */
    uint64_t token_bytes;      /* of those, read to decode one token */
    struct model_allocation {
        struct model_allocation *next;
        max_align_t bytes[];
    } * allocations;
    struct arena copies;
};
