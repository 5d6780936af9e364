/* Moves tensors from a checkpoint to a model file, checking their shapes. A tensor is named by its
 * stem in hf_names.c and a suffix, within the current layer. */
#pragma once

#include "engine/import/hf_model.h"
#include "engine/import/safetensors.h"

struct hf_reader {
    const struct hf_model *checkpoint;
    struct safetensors set;
    char prefix[64], gguf_prefix[32];
    unsigned expert; /* the number for names that have one */
    struct error *error;
};

/* The row's length comes first. Those past the rank are zero. */
struct hf_dims {
    uint64_t of[TENSOR_RANK_MAX];
};

#define DIMS(...) ((struct hf_dims){{__VA_ARGS__}})

struct hf_name {
    char text[160];
};

/* The tensor's name in the checkpoint. Of several spellings, it is the one that is present. */
struct hf_name hf_reader_name(const struct hf_reader *reader, const char *stem, const char *suffix);

bool hf_reader_has(const struct hf_reader *reader, const char *stem, const char *suffix);

/* Takes a tensor without adding it to the file. `tensor` is as safetensors_take describes, but
 * needs no name. Dimensions of one do not count. */
bool hf_reader_take(struct hf_reader *reader, const char *stem, const char *suffix,
                    struct hf_dims dims, struct tensor *tensor);

/* Adds a tensor with the format and data of `like`. The pointer lasts until the next is added. */
struct tensor *hf_reader_add(struct hf_reader *reader, const char *stem, const char *suffix,
                             struct hf_dims dims, struct tensor like);

/* Takes a tensor and adds it. */
struct tensor *hf_reader_move(struct hf_reader *reader, const char *stem, const char *suffix,
                              struct hf_dims dims);
