/* What happened between two snapshots of a profile. */
#pragma once

struct profile_snapshot;

/* A null `from` is the start of the run. */
struct profile_window {
    const struct profile_snapshot *from;
    const struct profile_snapshot *to;
};
