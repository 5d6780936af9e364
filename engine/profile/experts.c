#include "engine/profile/experts.h"

#include <math.h>

#include "engine/profile/delta.h"

uint64_t profile_expert_routes(struct profile_window window, enum profile_phase phase, size_t layer,
                               size_t expert)
{
    return delta(window,
                 &tally_routes(window.to->tally, window.to->shape, phase, layer + 1)[expert]);
}

struct expert_load profile_expert_load(struct profile_window window, enum profile_phase phase,
                                       size_t layer)
{
    struct expert_load load = {0};
    size_t experts = window.to->shape.experts;
    double weighted_logs = 0;
    for (size_t expert = 0; expert < experts; expert++) {
        double routes = (double)profile_expert_routes(window, phase, layer, expert);
        if (routes == 0)
            continue;
        load.routes += routes;
        load.used++;
        weighted_logs += routes * log(routes);
        if (routes > load.busiest_routes) {
            load.busiest = expert;
            load.busiest_routes = routes;
        }
    }
    if (load.used > 0)
        load.balance = load.routes / exp(weighted_logs / load.routes) / (double)experts;
    return load;
}
