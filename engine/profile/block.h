/* The layout of the profile's counters: one versioned block of 64-bit words with no pointers, so
 * that a copy of it, or a mapping in another process, reads as the original does. Each word has one
 * writer. Times are in nanoseconds. */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>
#include <stdint.h>

#include "engine/base/common.h"
#include "engine/profile/zones.h"

enum {
    PROFILE_BLOCK_VERSION = 1
};

typedef _Atomic uint64_t counter;

/* Written by the dispatching thread. */
struct phase_counters {
    counter tokens;
    counter elapsed;
    counter counted_until; /* the clock when `elapsed` last grew */
};

/* Written by the dispatching thread; one for each zone. */
struct zone_counters {
    counter calls;
    counter items;
    counter elapsed;
    counter bytes;
    counter operations;
};

/* Written by the thread itself. */
struct thread_counters {
    alignas(CACHE_LINE) counter cpu_plus_one;
    struct {
        counter spin;
        counter dispatches;
        counter migrations;
    } phases[PHASE_COUNT];
    counter work[]; /* one for each zone */
};

/* The zones are followed by each thread's counters. */
struct profile {
    alignas(CACHE_LINE) counter version;
    counter threads;
    counter layers; /* the model's, and one more for the work outside them */
    struct phase_counters phases[PHASE_COUNT];
    struct zone_counters zones[];
};

static inline uint64_t counter_read(const counter *word)
{
    return atomic_load_explicit(word, memory_order_relaxed);
}

static inline size_t block_zone(size_t layers, enum profile_phase phase, size_t layer,
                                enum profile_role role)
{
    return (phase * layers + layer) * ROLE_COUNT + role;
}

/* Where a thread's counters begin; with the number of threads, the size of the block. */
static inline size_t block_thread_offset(size_t layers, size_t thread)
{
    size_t zones = block_zone(layers, PHASE_COUNT, 0, 0);
    size_t shared = sizeof(struct profile) + zones * sizeof(struct zone_counters);
    size_t own = sizeof(struct thread_counters) + zones * sizeof(counter);
    return size_round_up(shared, CACHE_LINE) + thread * size_round_up(own, CACHE_LINE);
}

static inline struct thread_counters *block_thread(const struct profile *profile, size_t thread)
{
    return (void *)((char *)profile + block_thread_offset(counter_read(&profile->layers), thread));
}
