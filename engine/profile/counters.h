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
};

/* Null when memory runs out. A server's profile has no threads and no layers. */
struct profile *profile_create(size_t threads, size_t layers);

/* For a draft model's forward pass: all its time goes to OP_DRAFT of `main`, and its tokens are
 * not counted. It is of no other use, and must be destroyed first. */
struct profile *profile_create_drafting(struct profile *main);
void profile_destroy(struct profile *profile);

/* Once, before any reader looks. From then on, other processes can attach to it. */
void profile_publish(struct profile *profile, const struct profile_setup *setup);
const struct profile_setup *profile_setup(const struct profile *profile);

/* By any one thread. */
void profile_set_ceilings(struct profile *profile, struct profile_ceilings ceilings);

/* Before the first request. The trace must outlive the profile's writers. */
void profile_set_trace(struct profile *profile, struct trace *trace);

/* By each worker before its share, so that counting it afterwards does not wait for memory: a pass
 * over the weights has pushed the zone's counters out of every cache. */
void profile_prepare(const struct profile_zone *zone, size_t worker);

/* By each worker, for its share of a dispatch and the nanoseconds of spinning before it. */
void profile_count_work(const struct profile_zone *zone, size_t worker, struct interval work,
                        uint64_t spin, int cpu);

/* The time since the last dispatch, or since profile_resume, goes to this one's phase as well. */
void profile_count_dispatch(const struct profile_zone *zone, size_t items, struct interval dispatch,
                            size_t last_worker);
void profile_resume(struct profile *profile, enum profile_phase phase);
void profile_count_tokens(struct profile *profile, enum profile_phase phase, size_t tokens);

/* For what the dispatching thread has done by itself since the clock read `began`. */
void profile_count_serial(const struct profile_zone *zone, uint64_t began);

/* Replies may overlap, and then count as one "last reply". The first resumes the clock. */
void profile_begin_reply(struct profile *profile);
void profile_end_reply(struct profile *profile);
void profile_count_prompt(struct profile *profile, size_t tokens, size_t reused);

struct profile_token {
    double latency; /* seconds since the token before, or since the request began */
    size_t depth;   /* the tokens before it in the context */
    bool first;     /* of its reply */
};

/* Without threads, these and the prompts also make up the phases' tokens and times. */
void profile_count_reply_token(struct profile *profile, struct profile_token token);

/* After a pass that checked drafts. Those refused are taken off the decoded tokens. `saved` is the
 * seconds that plain decoding would have needed more, and may be negative. */
void profile_count_drafts(struct profile *profile, size_t drafted, size_t accepted, double saved);

/* Of keys and values, in all sequences. */
void profile_set_cache_use(struct profile *profile, size_t bytes);
