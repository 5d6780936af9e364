/* Guesses the next token from the text so far: what followed the last time that it ended this way.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    LOOKUP_LENGTH_MAX = 32
};

struct lookup_match {
    size_t next;   /* where the guess is */
    size_t length; /* of the repeated ending, up to LOOKUP_LENGTH_MAX; 0 if there is no guess */
};

/* Takes the longest ending. Among equals it takes the nearest to `near`, since a text that is being
 * copied with changes goes on close to where it broke off. */
struct lookup_match lookup_find(const int32_t *tokens, size_t count, size_t near);
