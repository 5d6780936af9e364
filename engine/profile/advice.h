/* Why a run is slow, in plain words. */
#pragma once

#include "engine/profile/view.h"

enum { ADVICE_MAX = 15 };

struct advice {
    const char *id;    /* for programs: "memory-bound" */
    const char *title; /* of at most 40 characters */
    char evidence[200];
    char remedy[120]; /* a sentence, with the flag to try */
    double weight;    /* roughly the share of the time that it could save */
};

/* Fills in the advice that applies, and returns the count. Advice about other processes comes
 * first, and each group is sorted by falling weight. The texts may quote the untrusted setup. */
size_t profile_advise(const struct profile_view *view, struct advice advice[ADVICE_MAX]);
