/* Cuts text into the words that byte-pair encoding then takes one at a time. Each family of models
 * has its own patterns, known by the name under `tokenizer.ggml.pre`. */
#pragma once

#include "engine/base/common.h"
#include "engine/base/error.h"

/* What else the name says about the tokenizer, since no GGUF key holds it. */
enum pretokenizer_trait {
    TRAIT_WHOLE_WORDS = 1, /* a word that is itself a token skips the merges */
    TRAIT_ADDS_BOS = 2,    /* unless the metadata says otherwise */
    TRAIT_NFC = 4,         /* text is normalized before it is cut */
};

struct word_sink {
    bool (*take)(void *context, struct span word, struct error *error);
    void *context;
};

struct pretokenizer;

/* Refuses a name that it does not know. */
struct pretokenizer *pretokenizer_create(struct span name, struct error *error);
void pretokenizer_destroy(struct pretokenizer *pretokenizer);

bool pretokenizer_has(const struct pretokenizer *pretokenizer, enum pretokenizer_trait trait);

/* Hands over every word of `text`, in order. A byte that is not UTF-8 is a word by itself. */
bool pretokenizer_split(const struct pretokenizer *pretokenizer, struct span text,
                        struct word_sink sink, struct error *error);
