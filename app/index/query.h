/* Turns questions into the weighted words that a search looks for. */
#pragma once

#include "engine/base/buffer.h"

enum {
    QUERY_WORDS_MAX = 48,
    QUERY_QUESTIONS = 3, /* the present one, and those before it */
};

struct query_word {
    char text[96];
    double weight;
};

struct query {
    struct query_word words[QUERY_WORDS_MAX];
    size_t count;
};

/* Fills a zeroed query from the latest questions, the present one first; the others may be null.
 * The less that one says by itself, the more they count. False when memory runs out. */
bool query_build(struct query *query, const char *const questions[QUERY_QUESTIONS]);
