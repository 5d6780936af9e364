/* The tiny model in memory, between the code that makes it and the code that stores it. */
#pragma once

#include "engine/base/buffer.h"
#include "tests/support/tiny_model.h"

#define TINY_EPSILON 1e-5F
#define TINY_ROPE_BASE 10000.0F
#define TINY_TEMPLATE                                                                       \
    "{% for message in messages %}"                                                         \
    "{{ '<|im_start|>' + message['role'] + '\\n' + message['content'] + '<|im_end|>\\n' }}" \
    "{% endfor %}"                                                                          \
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"

enum {
    TINY_TENSORS_MAX = 3 + 9 * TINY_LAYERS,
    TINY_PIECES_MAX = 4096,
};

struct tiny_tensor {
    char gguf_name[64], checkpoint_name[64];
    size_t rows, columns; /* a vector has one row */
    bool is_rotated;      /* RoPE pairs its rows, which are in GGUF's order */
    float *values;
};

struct tiny_weights {
    struct buffer spellings[TINY_BASE_TOKENS + TINY_PIECES_MAX];
    bool said_as_control[TINY_BASE_TOKENS + TINY_PIECES_MAX];
    size_t token_count;
    struct tiny_tensor tensors[TINY_TENSORS_MAX];
    size_t tensor_count;
};

/* Fills zeroed weights, which must be freed even if it fails. */
bool tiny_weights_make(struct tiny_weights *weights, const struct tiny_model_options *options,
                       struct error *error);
void tiny_weights_free(struct tiny_weights *weights);

static inline bool tiny_is_control(size_t token)
{
    return token >= TINY_END_OF_TEXT && token < TINY_BASE_TOKENS;
}

/* `options` has its defaults filled in. */
bool tiny_checkpoint_write(const char *folder, const struct tiny_weights *weights,
                           const struct tiny_model_options *options, struct error *error);
