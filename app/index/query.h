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

/* Fills a zeroed query from the latest questions, newest first; all but the first may be null.
 * Earlier questions weigh more if the newest is short or refers back. False if memory runs out. */
bool query_build(struct query *query, const char *const questions[QUERY_QUESTIONS]);
