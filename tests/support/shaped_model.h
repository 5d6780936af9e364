/* A llama model of any shape and any mix of formats, with random weights and no tokenizer. */
#pragma once

#include "engine/gguf/model_file.h"
#include "engine/model/shape.h"

struct shaped_model {
    struct shape shape;           /* a window of zero is none */
    const enum quant_type *types; /* the matrices take these in turn; vitro can write them */
    size_t type_count;
    bool tied;
    bool extras; /* biases and RoPE divisors */
};

bool shaped_model_write(const char *path, const struct shaped_model *model, struct error *error);

/* A GGUF file of any tensors. */
bool random_tensors_write(const char *path, const struct metadata *metadata,
                          const struct tensor *tensors, size_t count, struct error *error);
