/* A vocabulary's pieces as tries, and the masks of the tokens that a matcher allows next. A trie
 * does not change once made, so any number of threads may share one.
 *
 * A mask has a bit for each token. It never holds a token that prints nothing or that ends a turn;
 * the caller allows those that end a turn once the text is complete. */
#pragma once

#include "engine/grammar/matcher.h"
#include "engine/tokenizer/tokenizer.h"

struct token_trie;

/* The tokenizer is not needed afterwards. */
struct token_trie *token_trie_create(const struct tokenizer *tokenizer, struct error *error);
void token_trie_destroy(struct token_trie *trie);

size_t token_trie_mask_words(const struct token_trie *trie);

static inline bool token_mask_allows(const uint64_t *mask, int32_t id)
{
    return mask[id / 64] >> id % 64 & 1;
}

/* Fills the mask, and leaves the matcher's text as it was. False if the matcher has failed. Memory
 * is allocated only while the matcher's tables grow. A matcher is for one trie only. */
bool token_trie_mask(const struct token_trie *trie, struct matcher *matcher, uint64_t *mask,
                     struct error *error);

/* Anything that judges bytes, such as a translator around a matcher. */
struct byte_acceptor {
    void *context;
    bool (*push)(void *context, unsigned char byte); /* a refusal changes nothing */
    void (*pop)(void *context, size_t count);        /* undoes the last bytes taken */
    struct string_hints hints;
};

/* The same through an acceptor, which is left as it was. */
void token_trie_mask_through(const struct token_trie *trie, const struct byte_acceptor *acceptor,
                             uint64_t *mask);

/* Spells as much of the text as fits in tokens, for a draft, and returns how many. Each is the
 * longest that matches, except that a space is left for the token after it. */
size_t token_trie_encode(const struct token_trie *trie, struct span text, int32_t *ids,
                         size_t capacity);
