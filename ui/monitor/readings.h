/* Samples a profile, and keeps what the views draw. Sampling stops while the engine is idle. */
#pragma once

#include "engine/profile/advice.h"
#include "engine/profile/requests.h"
#include "engine/profile/snapshot.h"
#include "engine/profile/timeline.h"
#include "engine/profile/tree.h"
#include "ui/monitor/choices.h"

enum {
    SERIES_CAPACITY = 256,
    READINGS_RECENT = 5,
};

/* A ring of the latest values of a measure. A zeroed one is empty. */
struct series {
    float values[SERIES_CAPACITY];
    size_t added;
};

struct readings {
    const struct profile *profile;
    struct profile_state state; /* at the latest sample */
    struct profile_snapshot *reply_start, *previous, *latest;
    struct profile_snapshot *recent[READINGS_RECENT]; /* a ring, taken a second apart */
    size_t recent_count;
    double next_recent, sampled, refreshed; /* on the clock */
    double due;                             /* of the next sample; infinite while idle */
    bool ended;
    struct request_list requests;
    uint64_t requests_at;            /* by profile_now */
    struct timeline *timeline;       /* the latest; it has no steps until there is one */
    struct timeline *spare_timeline; /* to read the next into */

    /* Computed by readings_analyze, for the chosen window and phase. */
    struct choices choices;
    struct profile_window window;
    struct profile_view *view;
    enum profile_phase phase;
    struct advice advice[ADVICE_MAX];
    size_t advice_count;
    struct profile_node *nodes; /* of the chosen tree */
    size_t node_count;

    struct series activity[]; /* for each thread, the share of each sample that it worked */
};

/* Null when memory runs out. */
struct readings *readings_create(const struct profile *profile);
void readings_destroy(struct readings *readings);

/* Takes a sample if one is due, or if a reply has begun or ended, and says whether it did. */
bool readings_refresh(struct readings *readings, bool busy, double now);

/* When to refresh next. Infinite while the engine is idle. */
double readings_deadline(const struct readings *readings);

/* Computes the view, advice and tree of the latest sample for these choices. */
void readings_analyze(struct readings *readings, const struct choices *choices);

static inline const struct phase_summary *readings_summary(const struct readings *readings)
{
    return &readings->view->phases[readings->phase];
}

/* The layer that the timeline enlarges, as timeline_layer takes it. */
static inline size_t readings_zoomed_layer(const struct readings *readings,
                                           const struct choices *choices)
{
    return choices->zoom > 0 ? choices->zoom - 1 : timeline_slowest_layer(readings->timeline);
}

static inline bool readings_are_remote(const struct readings *readings)
{
    return readings->view->setup.threads == 0;
}
