/* Measured ceilings among the user's caches, for each machine and number of threads. */
#pragma once

#include "engine/profile/setup.h"

enum cached_ceilings {
    CACHED_NONE, /* absent or damaged; all are then zero */
    CACHED_OLD,  /* due to be measured again */
    CACHED_FRESH,
};

enum cached_ceilings ceilings_load(const struct profile_setup *setup,
                                   struct profile_ceilings *ceilings);

/* A failure only means that they will be measured again. */
void ceilings_store(const struct profile_setup *setup, const struct profile_ceilings *ceilings);
void ceilings_forget(const struct profile_setup *setup);
