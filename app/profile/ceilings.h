/* Gives a profile its ceilings: from the user's cache, or else measured while the engine is idle.
 * Doing without them is never an error. */
#pragma once

#include "engine/profile/counters.h"
#include "engine/profile/setup.h"

struct ceilings_search;

/* Returns at once. Null if there is nothing to do. With `keep`, what it measures is cached. */
struct ceilings_search *ceilings_begin(struct profile *profile, bool keep);

/* With `needed`, it first waits for them, unless a reply is running, and measures again if the run
 * has beaten them. Those that stay beaten leave the cache. `search` may be null. */
void ceilings_end(struct ceilings_search *search, bool needed);

/* In bytes a second, with the default threads; zero if it cannot be known. It may have to measure,
 * and writes nothing. */
uint64_t ceilings_memory_bandwidth(void);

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
