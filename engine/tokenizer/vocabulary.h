/* A model's tokens as its metadata lists them, checked and indexed: their spellings, their kinds,
 * and which of them begin and end a text. It is the same for every tokenizing algorithm. */
#pragma once

#include "engine/gguf/metadata.h"
#include "engine/tokenizer/tokens.h"

#define MERGES_KEY "tokenizer.ggml.merges"
#define SCORES_KEY "tokenizer.ggml.scores"
#define SPACE_PREFIX_KEY "tokenizer.ggml.add_space_prefix"

/* vitro's own keys, for settings of a tokenizer.json that GGUF lacks. Other programs ignore
 * them. */
#define PIECE_MERGES_KEY "tokenizer.vitro.merges"          /* SentencePiece: replaces the scores */
#define PREFIX_SCHEME_KEY "tokenizer.vitro.prepend_scheme" /* Metaspace's */
#define IGNORE_MERGES_KEY "tokenizer.vitro.ignore_merges"
#define LEFT_STRIP_KEY "tokenizer.vitro.lstrip_token_ids"
#define RIGHT_STRIP_KEY "tokenizer.vitro.rstrip_token_ids"

/* Lists every token that ends a turn, where GGUF's own three keys are too few. */
#define EOS_IDS_KEY "tokenizer.ggml.eos_token_ids"

/* GGUF's numbers. */
enum token_kind {
    TOKEN_NORMAL = 1,
    TOKEN_UNKNOWN,
    TOKEN_CONTROL,
    TOKEN_USER_DEFINED,
    TOKEN_UNUSED,
    TOKEN_BYTE,
};

enum token_trait {
    TOKEN_ENDS_TURN = 1,
    TOKEN_STRIPS_LEFT = 2, /* swallows the white space before it */
    TOKEN_STRIPS_RIGHT = 4,
};

struct token {
    struct span spelling; /* in the metadata */
    enum token_kind kind;
    unsigned traits;
};

struct vocabulary {
    struct token *tokens;
    size_t count;
    int32_t bos, eos; /* or TOKEN_NONE */
    int32_t *slots;   /* ids by the hash of their spelling; TOKEN_NONE where free */
    size_t slot_count;
    uint64_t seed; /* of every hash; random, so that no file can make its tokens collide */
};

/* Fills a zeroed vocabulary, which is to be freed even if this fails. */
bool vocabulary_load(struct vocabulary *vocabulary, const struct metadata *metadata,
                     struct error *error);
void vocabulary_free(struct vocabulary *vocabulary);

/* The lowest id with this spelling, or TOKEN_NONE. */
int32_t vocabulary_find(const struct vocabulary *vocabulary, struct span spelling);

/* The same, if that is a control token. */
int32_t vocabulary_find_control(const struct vocabulary *vocabulary, struct span spelling);

/* Whether every ordinary token has the same id in both. */
bool vocabulary_same_tokens(const struct vocabulary *a, const struct vocabulary *b);

/* Empty for TOKEN_NONE. */
static inline struct span vocabulary_spelling(const struct vocabulary *vocabulary, int32_t id)
{
    return id == TOKEN_NONE ? span_of("") : vocabulary->tokens[id].spelling;
}

/* Whether only trusted text may yield the token. */
static inline bool token_is_control(const struct token *token)
{
    return token->kind == TOKEN_CONTROL || token->kind == TOKEN_UNKNOWN;
}

/* Whether the token is cut out of a text whole, by its literal spelling. */
static inline bool token_is_special(const struct token *token)
{
    return token_is_control(token) || token->kind == TOKEN_USER_DEFINED;
}
