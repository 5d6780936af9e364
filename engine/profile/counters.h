/* The writers' side of the profile. The pool counts the time around each dispatch, never inside a
 * kernel. Times are in nanoseconds. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "engine/profile/zones.h"

struct profile;

/* What a dispatch is counted under, and the work that it stands for. */
struct profile_zone {
    struct profile *profile;
    enum profile_phase phase;
    size_t layer; /* from 1; 0 for work outside the layers */
    enum profile_role role;
    uint64_t bytes;
    uint64_t operations;
};

/* Null when memory runs out. */
struct profile *profile_create(size_t threads, size_t layers);
void profile_destroy(struct profile *profile);

/* By each worker, for its share of a dispatch and for the spinning that came before. */
void profile_count_work(const struct profile_zone *zone, size_t worker, uint64_t work,
                        uint64_t spin, int cpu);

/* The rest are for the dispatching thread. A phase's clock runs from profile_resume to the end of
 * its latest dispatch. */
void profile_resume(struct profile *profile, enum profile_phase phase);
void profile_count_dispatch(const struct profile_zone *zone, size_t items, uint64_t began,
                            uint64_t ended);
void profile_count_tokens(struct profile *profile, enum profile_phase phase, size_t tokens);
