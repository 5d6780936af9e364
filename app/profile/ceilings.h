/* Gives a profile its ceilings: from the user's cache, or else measured while the engine is idle.
 * Missing ceilings are never an error. */
#pragma once

#include "engine/profile/counters.h"

struct ceilings_search;

/* Returns at once. Null if there is nothing to do. With `keep`, new results are cached. */
struct ceilings_search *ceilings_begin(struct profile *profile, bool keep);

/* With `needed`, it waits for the measurement unless a reply is running, and repeats it if the run
 * exceeded the ceilings. If they are still too low, they are removed from the cache. `search` may
 * be null. */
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

/* Writes them to the cache. A failure only means that they will be measured again. */
void ceilings_store(const struct profile_setup *setup, const struct profile_ceilings *ceilings);
