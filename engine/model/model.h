/* A model's weights, checked against its shape and laid out for one instruction set. They do not
 * change once loaded, so any number of sequences and threads may use them. */
#pragma once

#include "engine/gguf/model_file.h"
#include "engine/model/arena.h"
#include "engine/model/block.h"
#include "engine/model/matrix.h"

struct layer {
    struct block mixer, ffn, embedding;
};

/* What the layers' embedding blocks share. */
struct layer_embeddings {
    struct matrix table;      /* a row for each token and layer */
    struct matrix projection; /* of the token's embedding; each layer takes its rows */
    float *norm;
};

struct model {
    struct shape shape;
    const struct kernels *kernels;
    const struct model_file *file;
    struct matrix embedding_matrix, output_matrix;
    const struct matrix *embedding, *output; /* point to those, or to tied or borrowed ones */
    struct layer_embeddings layer_embeddings;
    struct layer *layers;
    size_t stateful_layers; /* the leading layers, which may write a sequence's state */
    float *output_norm;

    /* A drafting head is a model that works on the sequences of another, its target. */
    const struct model *target; /* null unless this is a head */
    struct block head_input;    /* computes a head's first residual */
    struct matrix head_output;  /* projects its final state to the target's width; may be empty */
    const struct model *head;   /* its drafting head, whose state shares the sequences; or null */

    float *rope_divisors;      /* null if there are none */
    float *long_rope_divisors; /* LongRoPE's, past the original context */
    bool rope_neox;            /* RoPE pairs the two halves of a head, not neighbours */
    bool quantized;            /* at least one matrix is quantized */
    bool needs_conversion;     /* a matrix has strides, so the model can be described but not run */
    struct matrix *matrices;   /* a list of all that a forward pass multiplies by */
    uint64_t token_bytes;      /* of those, read to decode one token */
    uint64_t weight_bytes;     /* resident while the model runs */
    struct model_allocation {
        struct model_allocation *next;
        max_align_t bytes[];
    } * allocations;
    struct arena copies;
    struct {
        const struct matrix *matrix; /* null if there is no more to load */
        size_t row;
    } to_load; /* where repack_step() resumes */
};
