/* A thread pool with one operation: run a function on each of N items. The caller is worker 0. Free
 * threads claim the items in order, and a dispatch ends when its items are done, so it never waits
 * for a sleeping thread. Only one thread may dispatch at a time. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "engine/base/error.h"
#include "engine/profile/counters.h"
#include "engine/threads/pinning.h"
#include "engine/threads/team.h"

struct pool;
struct topology;

/* Lets another thread stop work. Work that serves several requests has a list of these. */
struct cancel {
    const atomic_bool *flag;
    uint64_t request;
    const struct cancel *next;
};

/* True if the list is not empty and all of its flags are set. */
static inline bool cancel_requested(const struct cancel *cancel)
{
    for (; cancel && atomic_load_explicit(cancel->flag, memory_order_relaxed);
         cancel = cancel->next) {
        if (!cancel->next)
            return true;
    }
    return false;
}

struct pool_job {
    void (*run)(void *context, size_t item, size_t worker);
    void *context;
    size_t items;
    const struct profile_zone *zone; /* where the time is counted; may be null */
    const struct cancel *cancel;     /* checked before each item; may be null */
    /* For a job that serves two zones: this share of its time goes to `second_zone`. */
    double second_share;
    const struct profile_zone *second_zone;
    /* [team]: the end of each team's items. A worker steals from other teams only when its own has
     * none left. If null, all items belong to the first team. */
    const size_t *team_ends;
};

/* Zero threads means one for each core that the process may use, except very slow ones. */
struct pool *pool_create(size_t threads, struct error *error);

/* pool_create for a process that may use at most `core_limit` of those cores; zero is no limit. */
struct pool *pool_create_within(size_t threads, size_t core_limit, enum pinning pinning,
                                struct error *error);
void pool_destroy(struct pool *pool);
size_t pool_threads(const struct pool *pool);
size_t pool_usable_cores(const struct pool *pool);
const struct topology *pool_topology(const struct pool *pool);
const struct teams *pool_teams(const struct pool *pool);

/* Binds the calling thread to worker 0's cores, until it exits or destroys the pool. */
void pool_bind_caller(const struct pool *pool);

/* Returns when every item is done, and what they wrote is visible. False if it was cancelled. */
bool pool_run(struct pool *pool, const struct pool_job *job);
