/* Measures the machine's ceilings, in about half a second, on threads of its own. */
#pragma once

#include <stdbool.h>

#include "engine/profile/setup.h"

enum ceilings_outcome {
    CEILINGS_MEASURED,
    CEILINGS_DISTURBED, /* measured while other processes ran, so they may be too low */
    CEILINGS_STOPPED,
    CEILINGS_UNKNOWN, /* the CPU has no probes, the build is slow, or memory is short */
};

/* The threads that they are measured with: the run's, but no more than there are cores. */
uint64_t ceilings_threads(const struct profile_setup *setup);

/* `stopped` may be null. It is asked at least every millisecond or so, by several threads. */
enum ceilings_outcome ceilings_measure(const struct profile_setup *setup,
                                       bool (*stopped)(void *context), void *context,
                                       struct profile_ceilings *ceilings);
