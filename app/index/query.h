/* Turns questions into the weighted terms that a search looks for. */
#pragma once

#include "engine/base/buffer.h"

enum {
    QUERY_TERMS_MAX = 64,
    QUERY_QUESTIONS = 3, /* the present one, and those before it */
};

struct query_term {
    char text[96]; /* in the syntax of FTS5 */
    double weight;
};

struct query {
    struct query_term terms[QUERY_TERMS_MAX];
    size_t count;
};

/* Fills a zeroed query from the latest questions, the present one first; the others may be null.
 * The less that one says by itself, the more they count. False when memory runs out. */
bool query_build(struct query *query, const char *const questions[QUERY_QUESTIONS]);
