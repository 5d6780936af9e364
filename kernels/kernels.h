/* The arithmetic of a forward pass, as a table of functions for each instruction set. Every table
 * gives the same bits as the portable one. Kernels know nothing of threads, allocation or files.
 * Counts of floats are multiples of SUM_LANES, and pointers need only their type's alignment. */
#pragma once

#include <stdalign.h>

#include "kernels/quant/quant.h"

enum {
    /* Changes whenever any result's bits do. */
    ARITHMETIC_VERSION = 1,

    SUM_LANES = 16,         /* a sum along a row has this many partial sums, whatever the CPU */
    ROW_UNIT = 32,          /* a matmul has a multiple of this many rows, */
    FLOAT_ROW_UNIT = 4,     /* or of this many if its weights are floats, */
    TOKEN_BLOCK = 128,      /* and at most this many tokens */
    ATTENTION_CHUNK = 256,  /* positions that share one softmax */
    KEY_BLOCK = 16,         /* positions whose keys are stored side by side */
    MEMORY_PROBE_WAYS = 12, /* combinations of a number of streams and a kind of prefetch */
};

/* The zero point of a format's unpacked values. Formats with a scale for each 16 weights are all
 * shifted to a multiple of 32, and sum the two halves of a group separately. */
enum zero_point {
    ZERO_NONE,
    ZERO_8,
    ZERO_16,
    ZERO_128,
    ZERO_32_LOW,
    ZERO_32_HIGH,
    ZERO_POINT_COUNT,
};

/* 32 quantized activations of one token, with all that matmul needs, in one cache line. */
struct activation_group {
    alignas(64) int8_t values[QUANT_GROUP]; /* within +-127 */
    float scale;
    float total;                       /* the scale times the sum of the values */
    uint32_t starts[ZERO_POINT_COUNT]; /* initial sums that cancel each zero point */
};

/* out[token * out_stride + row] = the dot product of a row of weights and a token's activations. */
struct matmul_args {
    const struct quant_format *format;
    const uint8_t *weights; /* laid out as interleave.h says */
    size_t rows;
    size_t columns; /* a multiple of QUANT_GROUP */
    size_t tokens;
    const struct activation_group *groups; /* for quantized weights: [group][token] */
    const float *floats;                   /* for float weights: [token][column] */
    float *out;
    size_t out_stride;
    size_t group_stride; /* from one group of a token to its next; at least `tokens` */
    bool stored; /* the weights are as in their file, which interleave_is_optional() must allow */
};

/* The unnormalized softmax of one query over one chunk. */
struct softmax_part {
    float largest; /* the maximum score */
    float sum;     /* of 2^(score - largest) */
};

/* The keys or the values of one head in one chunk. */
struct cached_chunk {
    const void *elements; /* halves, or signed bytes if there are scales */
    /* Null, or a half for each QUANT_GROUP elements of a position, laid out as the elements are. An
     * element is then its byte times its scale, rounded to a finite half. */
    const uint16_t *scales;
    uint16_t *scratch; /* with scales, room for the chunk in halves */
};

/* Queries that share a KV head, against one chunk of its cache. The softmax uses base 2, so the
 * queries already carry a factor of log2(e). The whole chunk must hold finite numbers. */
struct attention_chunk {
    struct cached_chunk keys;   /* [position / KEY_BLOCK][head_size][position % KEY_BLOCK] */
    struct cached_chunk values; /* [position][head_size] */
    size_t head_size;
    size_t count;
    const float *queries;    /* [count][head_size] */
    const uint16_t *visible; /* [count]: positions that each sees; positive, nondecreasing */
    float *out;              /* [count][head_size]: the values, weighted by 2^(score - largest) */
    struct softmax_part *parts; /* [count] */
    /* [count]: how many of the visible positions are before each query's sliding window; fewer than
     * `visible`, and nondecreasing. May be null for all zeros. */
    const uint16_t *expired;
};

/* One token of the gated delta rule, for one head. Its update is S = decay S + key delta^T, where
 * the state S is key by value. */
struct delta_token {
    const float *key, *query, *value;
    float decay, beta;
    float key_dot_query; /* key . query */
    float *delta;        /* beta (value - decay S^T key), with S before the update */
    float *out;          /* S^T query, with S after it */
};

/* SUM_LANES columns of a head's state. Columns are updated independently. */
struct delta_strip {
    const float *from; /* [size][SUM_LANES] */
    float *to;         /* the same; may be `from` */
    size_t size;       /* of a key */
    size_t column;     /* the index of its first column */
};

struct kernels {
    size_t tile_rows; /* rows of weights in an interleaved tile */

    /* Writes group g of `count` values to groups[g * stride]. */
    void (*quantize)(const float *x, size_t count, struct activation_group *groups, size_t stride);
    void (*matmul)(const struct matmul_args *args);
    void (*attend)(const struct attention_chunk *chunk);
    /* Sets the strip's columns of each token's `delta` and `out`. The last token's update is left
     * to `delta_update`, so with one token `to` is not written. */
    void (*delta_rule)(const struct delta_strip *strip, const struct delta_token *tokens,
                       size_t count);
    /* Reads only the token's `key`, `decay` and `delta`. */
    void (*delta_update)(const struct delta_strip *strip, const struct delta_token *token);
    /* out[i] = the sum over the taps of inputs[tap][i] * weights[tap * stride + i] */
    void (*convolve)(const float *const *inputs, const float *weights, size_t stride, size_t taps,
                     size_t count, float *out);

    void (*rms_norm)(const float *x, const float *weights, size_t count, float epsilon, float *out);
    /* gate = SiLU(gate) * up */
    void (*swiglu)(float *gate, const float *up, size_t count);
    /* The same with GELU, in its tanh form. */
    void (*geglu)(float *gate, const float *up, size_t count);
    /* gpt-oss's: gate = g sigmoid(1.702 g) (u + 1), with g at most 7 and u within +-7. */
    void (*clamped_swiglu)(float *gate, const float *up, size_t count);
    /* x = x * sigmoid(gate), which is SiLU if they are the same. */
    void (*sigmoid_gate)(float *x, const float *gate, size_t count);
    /* out = x * y; `out` may be either. */
    void (*product)(const float *x, const float *y, size_t count, float *out);
    float (*dot)(const float *x, const float *y, size_t count);
    /* x = cap * tanh(x / cap) */
    void (*soft_cap)(float *x, float cap, size_t count);
    /* out = fma(x, a, y * b); `out` may be x or y. */
    void (*blend)(const float *x, float a, const float *y, float b, size_t count, float *out);
    /* The largest logit, and the sum of e^(logit - largest). */
    struct softmax_part (*softmax_sum)(const float *logits, size_t count);

    /* Converts weights of a float format to floats. */
    void (*widen)(enum quant_type type, const uint8_t *bytes, size_t count, float *out);
    /* Converts to halves, saturating at the largest finite one. */
    void (*narrow)(const float *x, size_t count, uint16_t *out);

    /* Loops that measure the hardware's peak rates; null in the portable table. Each returns the
     * bytes or operations done, and updates a checksum so that it is not optimized away. */
    size_t (*probe_memory)(const uint8_t *bytes, size_t size, size_t way, uint32_t *checksum);
    size_t (*probe_integers)(const struct activation_group *groups, size_t count,
                             uint32_t *checksum);
    size_t (*probe_floats)(size_t rounds, uint32_t *checksum);
};

struct instruction_set {
    const char *name;
    const struct kernels *kernels;
    bool (*usable)(void); /* on this CPU */
};

/* The instruction sets in this binary, slowest first, then a null name. */
extern const struct instruction_set instruction_sets[];

/* The usable set of this name, or null. A null name asks for the fastest. */
const struct instruction_set *instruction_set_find(const char *name);

extern const struct kernels kernels_portable, kernels_avx2, kernels_avx_vnni, kernels_avx512,
    kernels_neon, kernels_i8mm;
