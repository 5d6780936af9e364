/* Follows a reply piece by piece, to know how long it has been thinking. */
#pragma once

#include "engine/base/common.h"

/* Zeroed, it is at the start of a reply. */
struct thought {
    enum {
        THOUGHT_UNKNOWN,
        THOUGHT_OPEN,
        THOUGHT_OVER,
    } state;
    size_t matched; /* bytes of the mark that would end this state */
    size_t tokens;  /* that began while it was open */
};

void thought_follow(struct thought *thought, struct span piece);
