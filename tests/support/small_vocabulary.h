/* Vocabularies small enough to tokenize in one's head. A byte's id is its value. */
#pragma once

#include "engine/tokenizer/vocabulary.h"

enum small_token {
    SMALL_BC = 256, /* the merges, in order of rank */
    SMALL_AB,
    SMALL_AA,
    SMALL_AAAA,
    SMALL_SPACE_A,
    SMALL_12,
    SMALL_XYZ,  /* no merge leads to it */
    SMALL_BOS,  /* <s> */
    SMALL_EOS,  /* <e> */
    SMALL_USER, /* <|user|>, a control token */
    SMALL_STOP, /* <|im_end|>, listed as an ordinary token */
    SMALL_NOTE, /* <é>, user-defined */
    SMALL_LONG, /* <é>!, user-defined */
    SMALL_TOKEN_COUNT,
};

/* Byte-level. The caller frees the metadata. */
struct metadata small_vocabulary(const char *pretokenizer);

/* The same, with control tokens of these spellings in place of the two user-defined ones. */
struct metadata small_vocabulary_with(const char *pretokenizer, const char *first,
                                      const char *second);

struct small_piece {
    const char *spelling;
    enum token_kind kind;
    float score;
};

/* SentencePiece. `pieces` is indexed by id, and its first 256 give way to the bytes. */
struct metadata small_sentencepiece(const struct small_piece *pieces, size_t count, uint32_t bos,
                                    uint32_t eos);

/* Appends a token to any vocabulary that has types and no scores, and returns its id. */
int32_t small_vocabulary_add(struct metadata *metadata, const char *spelling, enum token_kind kind);

/* Fails the test unless `result` holds just the ids listed, and frees it. */
#define assert_tokens(result, ...)                                 \
    do {                                                           \
        const int32_t expected[] = {__VA_ARGS__};                  \
        struct tokens found = (result);                            \
        assert_int_equal(found.count, COUNT_OF(expected));         \
        assert_memory_equal(found.ids, expected, sizeof expected); \
        tokens_free(&found);                                       \
    } while (0)
