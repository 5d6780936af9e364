/* The layout of the profile's counters: one versioned block with no pointers, so that a mapping in
 * another process reads as the original does. Each counter has one writer: the dispatching thread,
 * unless a comment says otherwise. Times are in nanoseconds. */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "engine/base/common.h"
#include "engine/profile/pressure.h"
#include "engine/profile/request_list.h"
#include "engine/profile/setup.h"
#include "engine/profile/timeline.h"
#include "engine/profile/zones.h"

#define PROFILE_BLOCK_NAME "vitro-profile"

enum {
    /* Changes with the layout, the ops and the meaning of any counter. */
    PROFILE_BLOCK_VERSION = 7,
    PROFILE_TOKEN_RING = 4096,
};

typedef _Atomic uint64_t counter;

struct phase_counters {
    counter tokens;
    counter elapsed;
};

struct zone_counters {
    alignas(CACHE_LINE) counter calls;
    counter items;
    counter elapsed;
    counter blas_elapsed; /* the part of `elapsed` in OpenBLAS */
    counter bytes;
    counter operations;
    counter formats; /* a bit for each quant_type that it has used */
};

struct reply_counters {
    counter begun, running;
    counter ended_at; /* the time when the latest ended */
    counter prompt_tokens, reused_tokens;
    counter first_tokens, first_token_latency;
    counter later_tokens; /* after a reply's first; each has a word in `tokens` */
    counter drafted, accepted, drafting_saved, drafting_lost;
    counter cache_bytes; /* in use now */
};

/* The weights read by single-token passes, which are memory-bound. */
struct stream_counters {
    counter bytes;
    counter elapsed;
};

/* Written by the thread itself. */
struct thread_counters {
    alignas(CACHE_LINE) counter cpu_plus_one;
    counter node;
    counter next_sample; /* when to read its scheduler statistics next */
    counter seen_preemptions, seen_queued;
    struct {
        counter spin;
        counter dispatches;
        counter migrations;
        counter preemptions;
        counter queued; /* ready to run, with no CPU free */
    } phases[PHASE_COUNT];
    alignas(CACHE_LINE) counter finished_last[PHASE_COUNT]; /* by the dispatching thread */
    alignas(CACHE_LINE) counter work[];                     /* one for each zone */
};

/* The cumulative counters. The zones are followed by each thread's counters, and then by the
 * tokens routed to each expert. */
struct tally {
    alignas(CACHE_LINE) counter clock; /* when a copy was made, or the original created */
    counter counted_until;             /* the time when a phase's `elapsed` last grew */
    counter phase;                     /* the latest to run */
    struct phase_counters phases[PHASE_COUNT];
    struct stream_counters stream;
    struct reply_counters replies;
    counter pressure[PRESSURE_COUNT]; /* while replies ran */
    /* `stream` over the samples in which other processes kept the fewest CPUs busy. */
    struct stream_counters calm_stream;
    counter calm_other_cpus;
    struct zone_counters zones[];
};

/* The head of a block. After it come the live tally, a copy of that from when the latest reply
 * began, and a token's timeline. */
struct profile_block {
    alignas(CACHE_LINE) counter version; /* zero until `setup` has been written */
    struct profile_setup setup;
    counter
        ceilings[sizeof(struct profile_ceilings) / sizeof(counter)]; /* by the measuring thread */
    counter tokens[PROFILE_TOKEN_RING]; /* depth << 32 | latency in microseconds */
    counter requests[sizeof(struct request_list) / sizeof(counter)]; /* by the engine's client */
};

/* A private copy of a block's dimensions for indexing, since another process can write it. */
struct block_shape {
    size_t threads;
    size_t layers;  /* the model's, and one more for the work outside them */
    size_t experts; /* in a layer */
};

/* One process's handle on a block. */
struct profile {
    /* Each dispatch reads these, so they share a cache line. */
    alignas(CACHE_LINE) struct tally *tally;
    struct block_shape shape;
    struct profile *drafts_for; /* if not null, all time is counted in that profile */
    struct trace *trace;        /* may be null */
    struct timeline *recording; /* `timeline` while a token is being recorded; or null */
    counter pause_edges;        /* how often a pause has begun or ended, so it is odd during one */

    uint64_t next_sample; /* when to read the pressure next */
    struct pressure seen_pressure;
    struct stream_counters seen_stream;
    struct timeline *timeline; /* the writer's own */
    uint64_t timeline_began, next_timeline;
    struct profile_block *block;

    /* For a mirror of another machine's profile. */
    counter clock_offset; /* from this machine's clock to that one's, modulo 2^64 */
    bool is_pinned;       /* it accepts updates only from the same server */

    int descriptor; /* of the shared memory; -1 if there is none */
};

/* Null when memory runs out. */
static inline struct profile *profile_allocate(const struct profile *initial)
{
    struct profile *profile = aligned_alloc(CACHE_LINE, sizeof *profile);
    return profile ? memcpy(profile, initial, sizeof *profile) : NULL;
}

static inline uint64_t counter_read(const counter *word)
{
    return atomic_load_explicit(word, memory_order_relaxed);
}

static inline void counter_write(counter *word, uint64_t value)
{
    atomic_store_explicit(word, value, memory_order_relaxed);
}

/* With one writer, the addition itself need not be atomic. */
static inline void counter_add(counter *word, uint64_t amount)
{
    counter_write(word, counter_read(word) + amount);
}

static inline bool profile_is_paused(const struct profile *profile)
{
    return counter_read(&profile->pause_edges) % 2 == 1;
}

static inline void counters_copy(void *to, const void *from, size_t size)
{
    for (size_t i = 0; i < size / sizeof(counter); i++)
        counter_write((counter *)to + i, counter_read((const counter *)from + i));
}

static inline size_t block_zone(struct block_shape shape, enum profile_phase phase, size_t layer,
                                enum profile_op op)
{
    return (phase * shape.layers + layer) * OP_COUNT + op;
}

static inline size_t tally_thread_offset(struct block_shape shape, size_t thread)
{
    size_t zones = block_zone(shape, PHASE_COUNT, 0, 0);
    size_t shared = sizeof(struct tally) + zones * sizeof(struct zone_counters);
    size_t own = sizeof(struct thread_counters) + zones * sizeof(counter);
    return size_round_up(shared, CACHE_LINE) + thread * size_round_up(own, CACHE_LINE);
}

static inline struct thread_counters *tally_thread(const struct tally *tally,
                                                   struct block_shape shape, size_t thread)
{
    return (void *)((char *)tally + tally_thread_offset(shape, thread));
}

/* A counter for each expert. */
static inline counter *tally_routes(const struct tally *tally, struct block_shape shape,
                                    enum profile_phase phase, size_t layer)
{
    counter *routes = (void *)tally_thread(tally, shape, shape.threads);
    return routes + (phase * shape.layers + layer) * shape.experts;
}

static inline size_t tally_size(struct block_shape shape)
{
    size_t routes = PHASE_COUNT * shape.layers * shape.experts * sizeof(counter);
    return tally_thread_offset(shape, shape.threads) + size_round_up(routes, CACHE_LINE);
}

/* A timeline's data, with a serial number before and after it. */
static inline size_t block_timeline_words(struct block_shape shape)
{
    return timeline_data_size(shape.threads, shape.layers - 1) / sizeof(counter) + 2;
}

static inline size_t block_size(struct block_shape shape)
{
    return sizeof(struct profile_block) + 2 * tally_size(shape) +
           block_timeline_words(shape) * sizeof(counter);
}

static inline counter *block_timeline(const struct profile *profile)
{
    return (void *)((char *)profile->tally + 2 * tally_size(profile->shape));
}

static inline struct tally *block_reply_start(const struct profile *profile)
{
    return (void *)((char *)profile->tally + tally_size(profile->shape));
}

/* Maps the descriptor, or fresh memory if there is none, at the size that the shape gives. */
static inline bool block_map(struct profile *profile, int protection)
{
    void *memory = mmap(NULL, block_size(profile->shape), protection,
                        profile->descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED,
                        profile->descriptor, 0);
    if (memory == MAP_FAILED)
        return false;
    profile->block = memory;
    profile->tally = (void *)(profile->block + 1);
    return true;
}

/* A copy of what changes in a block. */
struct profile_snapshot {
    struct block_shape shape;
    struct profile_setup setup;
    struct profile_ceilings ceilings;
    uint64_t created; /* the time when the run began */
    counter tokens[PROFILE_TOKEN_RING];
    struct tally *tally;
};
