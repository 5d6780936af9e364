/* A model's weights, checked against its shape and laid out for one instruction set. They do not
 * change once loaded, so any number of caches and threads may use them. */
#pragma once

#include "engine/gguf/model_file.h"
#include "engine/model/arena.h"
#include "engine/model/matrix.h"
#include "engine/model/shape.h"

struct pool;

enum layer_matrix {
    MATRIX_Q,
    MATRIX_K,
    MATRIX_V,
    MATRIX_ATTN_OUT,
    MATRIX_GATE,
    MATRIX_UP,
    MATRIX_DOWN,
    MATRIX_ROUTER,
    LAYER_MATRICES,
};

enum layer_norm {
    NORM_ATTENTION,
    NORM_Q,
    NORM_K,
    NORM_AFTER_ATTENTION,
    NORM_FFN,
    NORM_AFTER_FFN,
    LAYER_NORMS,
};

/* A layer is two blocks, and each may be of another kind from one layer to the next. */
enum block_kind {
    BLOCK_ATTENTION,
    BLOCK_FFN,
    BLOCK_MOE, /* gate, up and down each hold every expert's rows, one after another */
    BLOCK_KINDS,
};

/* A norm that the layer lacks is null, and such a matrix has no rows. */
struct layer {
    enum block_kind mixer; /* works across positions */
    enum block_kind ffn;   /* works on each by itself */
    size_t window;         /* CONTEXT_MAX if it sees everything */
    enum rope_kind rope;
    float *norms[LAYER_NORMS];
    struct matrix matrices[LAYER_MATRICES];
};

struct model {
    struct shape shape;
    const struct kernels *kernels;
    const struct model_file *file;
    struct layer *layers;
    struct matrix output;
    struct matrix own_embedding;
    const struct matrix *embedding; /* that, or the output if they are tied */
    float *output_norm;
    float *rope_divisors;      /* null if there are none */
    float *long_rope_divisors; /* LongRoPE's, past the original context */
    bool rope_halves;          /* RoPE pairs the two halves of a head, not neighbours */
    bool quantized;            /* any matrix is */
    struct arena copies;
};

/* The file must outlive the model. */
struct model *model_load(const struct model_file *file, const struct kernels *kernels,
                         struct error *error);
void model_destroy(struct model *model);

struct model_facts {
    struct shape shape;
    uint64_t token_bytes; /* of weights, which decoding one token reads */
};

/* Whether the file's weights can be run, and if not, why. It reads little more than the header. The
 * error does not name the file. */
bool model_check(const struct model_file *file, struct model_facts *facts, struct error *error);

/* The matrices that a forward pass multiplies by. One that its layer lacks has no rows and no
 * format. */
size_t model_matrix_count(const struct model *model);
struct matrix *model_matrix(struct model *model, size_t index);

/* Copies the matrices that run faster interleaved, letting go of their pages in the file as it
 * goes. If that would take more than `budget` bytes, they all stay where they are. */
bool model_interleave(struct model *model, struct pool *pool, size_t budget, struct error *error);
