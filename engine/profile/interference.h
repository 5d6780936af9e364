/* Samples the system's statistics on other load into a profile, per thread and for the whole
 * machine. Calls come from the dispatching thread, unless a comment says otherwise. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "engine/profile/pressure.h"

struct profile;

/* Reading a thread's scheduler statistics takes up to 0.1 ms, for which a dispatch would hold up
 * all the others. So when they are due, the workers read theirs together, between two dispatches.
 * What a worker misses is counted when it next reads. */
bool profile_threads_are_due(const struct profile *profile);
void profile_sample_thread(const struct profile *profile, size_t worker);

/* A worker that is seldom scheduled misses nearly all of those samples. So every worker but the
 * first calls this during a dispatch, and samples itself if that is long overdue. */
void profile_catch_up_thread(const struct profile *profile, size_t worker, uint64_t now);

/* Unless `counting`, it only sets the baseline for the next sample. */
void profile_sample_system(struct profile *profile, bool counting);

/* Counts the `growth` of the pressure since the last sample. */
void profile_count_pressure(struct profile *profile, const struct pressure *growth);
