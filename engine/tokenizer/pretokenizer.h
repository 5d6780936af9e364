/* Cuts text into the words that byte-pair encoding then takes one at a time. Each family of models
 * has its own patterns, known by the name under `tokenizer.ggml.pre`. */
#pragma once

#include "engine/base/common.h"
#include "engine/base/error.h"

/* Properties that the name implies, since no GGUF key holds them. */
enum pretokenizer_trait {
    TRAIT_WHOLE_WORDS = 1, /* a word that is itself a token skips the merges */
    TRAIT_ADDS_BOS = 2,    /* unless the metadata says otherwise */
    TRAIT_NFC = 4,         /* text is normalized before it is cut */
};

/* utf8proc orders a run of combining marks in quadratic time, so a longer run than this is
 * normalized in pieces. No language comes near it: Unicode's stream-safe format allows 30. */
enum { NFC_MARKS_MAX = 128 };

struct word_sink {
    bool (*take)(void *context, struct span word, struct error *error);
    void *context;
};

struct pretokenizer;

/* Refuses a name that it does not know. */
struct pretokenizer *pretokenizer_create(struct span name, struct error *error);
void pretokenizer_destroy(struct pretokenizer *pretokenizer);

bool pretokenizer_has(const struct pretokenizer *pretokenizer, enum pretokenizer_trait trait);

/* Passes every word of `text` to the sink, in order. An invalid UTF-8 byte is a word by itself. */
bool pretokenizer_split(const struct pretokenizer *pretokenizer, struct span text,
                        struct word_sink sink, struct error *error);
