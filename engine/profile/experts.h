/* How the routers of a mixture of experts distributed a window's tokens. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "engine/profile/window.h"
#include "engine/profile/zones.h"

/* The load on one layer's experts. A route is one token's choice of one expert. */
struct expert_load {
    double routes; /* zero for a layer without experts */
    size_t used;   /* the experts that got any */
    size_t busiest;
    double busiest_routes;
    /* The exponential of the routes' entropy, over the number of experts: 1 if all are used alike,
     * and 1/4 if a quarter of them are. */
    double balance;
};

/* `layer` is from 0. */
struct expert_load profile_expert_load(struct profile_window window, enum profile_phase phase,
                                       size_t layer);
uint64_t profile_expert_routes(struct profile_window window, enum profile_phase phase, size_t layer,
                               size_t expert);
