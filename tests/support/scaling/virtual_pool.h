/* Takes the place of engine/threads/pool.c. It runs a job's items one after another, gives each to
 * the virtual worker that is free first, and works out how long the dispatch would take: as long
 * as its busiest worker or as memory needs for its bytes, plus the barrier. It knows nothing of
 * caches, of sleeping, or of what a remote node's memory costs. */
#pragma once

#include "engine/threads/pool.h"

enum {
    VIRTUAL_WORKERS_MAX = 192,
    VIRTUAL_LAYERS_MAX = 8,
};

struct virtual_machine {
    double memory_rate; /* bytes a second, for all cores together */
    double dispatch_seconds;
    double claim_seconds; /* for which a claim holds its team's counter */
    /* From this worker on, cores have only this share of the others' rates. Zero for none. */
    size_t first_slow;
    double slow_speed;
};

struct op_cost {
    double seconds; /* that its dispatches take, with the serial work before them */
    double work;    /* the seconds of all their items */
    double bytes;   /* without those that are read twice */
};

struct pass_cost {
    struct op_cost ops[VIRTUAL_LAYERS_MAX + 1][OP_COUNT]; /* by layer as a zone counts them */
    size_t dispatches[VIRTUAL_LAYERS_MAX + 1];            /* of several items */
};

/* Its teams are those of hwloc's machine. pool_destroy frees it. */
struct pool *virtual_pool_create(const struct virtual_machine *machine, size_t workers,
                                 struct error *error);

/* Of the dispatches since the last call. */
struct pass_cost virtual_pool_take_cost(struct pool *pool);

/* The team of the worker whose item is running. */
const struct team *virtual_pool_running_team(const struct pool *pool);
