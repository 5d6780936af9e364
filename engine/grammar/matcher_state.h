/* The inside of a matcher, for the modules of this folder that must be fast or need to look ahead.
 *
 * A matcher is a lazily built deterministic automaton. Each set of branches gets a number, and
 * transitions between numbers are cached. Nothing that it answers depends on what is cached. */
#pragma once

#include "engine/grammar/branch.h"

enum {
    MATCHER_REFUSED = 0, /* the empty set */
    MATCHER_CACHE_ROWS = 256,
};

#define MATCHER_UNKNOWN UINT32_MAX

struct matcher {
    char *text;
    uint32_t *states; /* before each byte, and after the last */
    size_t size, text_capacity, state_capacity;
    struct stepper stepper;
    struct interner sets;
    size_t memory_limit; /* past it, the sets are forgotten */

    /* The plain tokens that were last allowed, since a string often stays in one state. */
    struct buffer plain_mask;
    uint32_t plain_mask_state;

    /* A row holds the transitions from the last state that needed it. */
    uint32_t row_states[MATCHER_CACHE_ROWS];
    uint8_t row_misses[MATCHER_CACHE_ROWS];
    uint32_t rows[MATCHER_CACHE_ROWS][256];
};

/* At the end of the text. Empty once the matcher has failed. */
static inline struct branches matcher_branches(const struct matcher *matcher)
{
    if (matcher->stepper.failure)
        return (struct branches){0};
    return branches_in(&matcher->sets, matcher->states[matcher->size]);
}

/* Makes room for a text of this size. */
bool matcher_reserve(struct matcher *matcher, size_t size);

bool matcher_try_uncached(struct matcher *matcher, size_t at, unsigned char byte);

/* Puts a byte at `at`, which is at or past the text's end, as if the bytes that were tried before
 * it had been pushed. There must be room. */
static inline bool matcher_try(struct matcher *matcher, size_t at, unsigned char byte)
{
    uint32_t from = matcher->states[at], row = from % MATCHER_CACHE_ROWS;
    uint32_t to = matcher->row_states[row] == from ? matcher->rows[row][byte] : MATCHER_UNKNOWN;
    if (to == MATCHER_UNKNOWN)
        return matcher_try_uncached(matcher, at, byte);
    matcher->states[at + 1] = to;
    matcher->text[at] = (char)byte;
    return to != MATCHER_REFUSED;
}
