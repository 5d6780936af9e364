/* The writers' side of the profile. The pool counts the time around each dispatch, never inside a
 * kernel. Calls come from the dispatching thread, unless a comment says otherwise. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "engine/profile/setup.h"
#include "engine/profile/trace.h"
#include "engine/profile/zones.h"

struct profile;

/* What a dispatch is counted under, and the work that it stands for. */
struct profile_zone {
    struct profile *profile;
    enum profile_phase phase;
    size_t layer; /* from 1; 0 for work outside the layers */
    enum profile_op op;
    uint64_t bytes;
    uint64_t operations;
    uint64_t formats; /* of its weights: a bit for each quant_type */
    bool blas;        /* OpenBLAS does the work */
    bool streams;     /* it reads weights for one decoded token */
    bool planned;     /* the time since the last dispatch went into planning this one */
};

/* Null when memory runs out. A server's profile has no threads and no layers. */
struct profile *profile_create_with_experts(size_t threads, size_t layers, size_t experts);

static inline struct profile *profile_create(size_t threads, size_t layers)
{
    return profile_create_with_experts(threads, layers, 0);
}

/* For a draft model's forward pass: all its time goes to OP_DRAFT of `main`, and its tokens are
 * not counted. Destroy it before `main`. */
struct profile *profile_create_drafting(struct profile *main);
void profile_destroy(struct profile *profile);

/* Call it once, before any reader starts. From then on, other processes can attach to it. */
void profile_publish(struct profile *profile, const struct profile_setup *setup);
const struct profile_setup *profile_setup(const struct profile *profile);

/* Any single thread may call it. */
void profile_set_ceilings(struct profile *profile, struct profile_ceilings ceilings);

/* Call it before the first request. The trace must outlive the profile's writers. */
void profile_set_trace(struct profile *profile, struct trace *trace);

/* Prefetches the zone's counters, which a pass over the weights has evicted from the CPU caches.
 * Each worker calls it during its share of a dispatch. */
void profile_prepare(const struct profile_zone *zone, size_t worker, uint64_t now);

/* Each worker calls it for its share of a dispatch and the nanoseconds of spinning before it. */
void profile_count_work(const struct profile_zone *zone, size_t worker, struct interval work,
                        uint64_t spin, int cpu);

/* The time since the last dispatch, or since profile_resume, goes to this one's phase as well. */
void profile_count_dispatch(const struct profile_zone *zone, size_t items, struct interval dispatch,
                            size_t last_worker);
void profile_resume(struct profile *profile, enum profile_phase phase);
void profile_count_tokens(struct profile *profile, enum profile_phase phase, size_t tokens);

/* A router chose the expert for one token. `layer` is from 1. A drafting profile has no experts,
 * and ignores it. */
void profile_count_route(struct profile *profile, enum profile_phase phase, size_t layer,
                         size_t expert);

/* Counts serial work of the dispatching thread, from `began` until now. */
void profile_count_serial(const struct profile_zone *zone, uint64_t began);

/* Work between these two is not counted. It belongs to no reply, as with an idle prefill. */
void profile_begin_pause(struct profile *profile);
void profile_end_pause(struct profile *profile);

/* Replies may overlap, and then count as one "last reply". The first resumes the clock. */
void profile_begin_reply(struct profile *profile);
void profile_end_reply(struct profile *profile);
void profile_count_prompt(struct profile *profile, size_t tokens, size_t reused);

struct profile_token {
    double latency; /* seconds since the token before, or since the request began */
    size_t depth;   /* the tokens before it in the context */
    bool first;     /* of its reply */
};

/* For a server, which has no dispatches, this and profile_count_prompt fill in the phases. */
void profile_count_reply_token(struct profile *profile, struct profile_token token);

/* Counts a pass that verified draft tokens. Rejected ones are subtracted from the decoded tokens.
 * `saved` is in seconds against plain decoding, and may be negative. */
void profile_count_drafts(struct profile *profile, size_t drafted, size_t accepted, double saved);

/* The KV cache's bytes in use, over all sequences. */
void profile_set_cache_use(struct profile *profile, size_t bytes);
