/* Takes a set of branches over one byte. Arrays, objects and the gaps in them are stepped here. A
 * branch is offered only the items and members with which it can still be finished. */
#pragma once

#include <limits.h>

#include "engine/grammar/branch.h"

/* Both results are valid until the stepper is next used. */

/* The set before any text. */
struct branches step_start(struct stepper *stepper);

/* The set after the last byte of `text`, given the one before it. */
struct branches step_byte(struct stepper *stepper, struct branches before, struct span text);

struct byte_set {
    uint64_t words[4];
};

/* The first member from `byte` on; past UCHAR_MAX if there is none. */
static inline unsigned byte_set_next(const struct byte_set *set, unsigned byte)
{
    for (; byte <= UCHAR_MAX; byte = (byte | 63) + 1) {
        uint64_t later = set->words[byte / 64] >> byte % 64;
        if (later != 0)
            return byte + (unsigned)__builtin_ctzll(later);
    }
    return byte;
}

/* A cheap superset of the bytes that the branches may take. */
struct byte_set step_candidates(struct branches branches);

static inline bool json_is_blank(unsigned char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}
