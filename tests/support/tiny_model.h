/* A llama model small enough to write in a test: two layers, four query heads over two KV heads,
 * and rows that K formats fit. Its tokens are the 256 bytes, in order, and three control tokens;
 * its template is ChatML. */
#pragma once

#include <stddef.h>

#include "engine/base/error.h"

enum {
    TINY_LAYERS = 2,
    TINY_WIDTH = 256,
    TINY_FFN_WIDTH = 512,
    TINY_HEADS = 4,
    TINY_KV_HEADS = 2,
    TINY_HEAD_SIZE = TINY_WIDTH / TINY_HEADS,
    TINY_KV_WIDTH = TINY_KV_HEADS * TINY_HEAD_SIZE,
    TINY_DEFAULT_CONTEXT = 4096,
};

enum {
    TINY_END_OF_TEXT = 256, /* <|endoftext|> */
    TINY_TURN_START,        /* <|im_start|> */
    TINY_TURN_END,          /* <|im_end|> */
    TINY_BASE_TOKENS,
};

/* Zeroed, it is a Q8_0 GGUF file with seeded random weights. */
struct tiny_model_options {
    /* What the model answers to any prompt. It says this in added tokens of a few bytes each, which
     * may end inside a character, and which no text is tokenized to. */
    const char *say;
    bool control; /* in `say`, text between two bars is one control token; not in a checkpoint */
    bool loop;    /* it starts the text again where it would end its turn */
    const char *type;         /* the format of every matrix: any that vitro can write */
    size_t context;           /* in tokens */
    size_t window;            /* of the first layer, in a GGUF file; zero for none */
    const char *architecture; /* a label; the weights are a llama's whatever it says */
    bool no_template;
    bool tied;       /* no output matrix; not with `say` */
    bool checkpoint; /* a folder with the same weights in BF16, which holds them exactly */
};

bool tiny_model_write(const char *path, const struct tiny_model_options *options,
                      struct error *error);
