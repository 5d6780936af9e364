/* The readers' side of the profile: copies of the live counters, and what the time between two of
 * them was spent on. Any thread may read while the engine runs. Nothing here reads a file. */
#pragma once

#include "engine/profile/phase_summary.h"

struct profile;

/* A copy that is safe to use, whatever another process has written there. */
struct profile_setup profile_read_setup(const struct profile *profile);

/* A snapshot of zeros, sized for this profile. Null when memory runs out. */
struct profile_snapshot *profile_snapshot_create(const struct profile *profile);
void profile_snapshot_destroy(struct profile_snapshot *snapshot);
void profile_snapshot_take(struct profile_snapshot *snapshot, const struct profile *profile);

/* The counters as they were when the latest reply began. Take it before the window's end. */
void profile_snapshot_take_reply_start(struct profile_snapshot *snapshot,
                                       const struct profile *profile);

/* Cheap enough to poll. The other counters change only while a reply runs. */
struct profile_state {
    uint64_t replies; /* begun so far */
    bool running;
    enum profile_phase phase; /* the latest to run */
    bool has_ceilings;

    /* Like `replies` and `running`, for work that is not counted, such as an idle prefill. Other
     * processes do not see these. */
    uint64_t pauses;
    bool paused;
};

struct profile_state profile_state(const struct profile *profile);

/* An empty view, sized for this profile. Null when memory runs out. */
struct profile_view *profile_view_create_for(const struct profile *profile);

/* Overwrites a view of the same profile. */
void profile_view_fill(struct profile_view *view, struct profile_window window);

enum profile_extent {
    PROFILE_LAST_REPLY,
    PROFILE_WHOLE_RUN,
};

/* Takes the snapshots and returns a new view. Null when memory runs out. */
struct profile_view *profile_view_take(const struct profile *profile, enum profile_extent extent);
