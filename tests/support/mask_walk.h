/* Seeded walks through a grammar under its masks, and a check of a mask against its definition. */
#pragma once

#include "engine/grammar/token_trie.h"
#include "tests/support/noise.h"

enum walk_ending {
    WALK_COMPLETE,
    WALK_TOO_LONG,
    WALK_DEAD_END,   /* no token is allowed, and the text is not complete */
    WALK_WRONG_MASK, /* it differs from trying each token alone */
    WALK_FAILED,     /* the matcher did */
};

const char *walk_ending_name(enum walk_ending ending);

struct mask_walker {
    const struct tokenizer *tokenizer; /* with a token for each byte */
    struct token_trie *trie;
    uint64_t *mask;
    int32_t byte_tokens[256];
    struct noise noise;
    size_t check_every; /* about how many masks there are for each that is checked; zero for none */
};

/* Aborts when memory runs out. */
struct mask_walker mask_walker_create(const struct tokenizer *tokenizer);
void mask_walker_free(struct mask_walker *walker);

/* Over a small vocabulary of its own: every byte, and tokens that cross JSON's boundaries. It is
 * made once, and never freed. */
struct mask_walker *mask_walker_small(void);

/* Whether the walker's mask holds just the tokens that the matcher takes. */
bool mask_walker_agrees(const struct mask_walker *walker, struct matcher *matcher);

/* Goes on from the matcher's text. It often repeats itself, and hurries as the text grows. */
enum walk_ending mask_walk(struct mask_walker *walker, struct matcher *matcher, size_t tokens_max);
