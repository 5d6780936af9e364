/* Cuts a run of equal units of work into items for the pool. Items begin large, which keeps reads
 * long and claims few, and shrink toward the end, so that the threads finish together. */
#pragma once

#include <stdbool.h>

#include "engine/threads/team.h"

struct partition {
    size_t units;
    size_t threads;
    size_t largest; /* item, in units; at least 1 */
    /* A unit has this many parts; at least 1. If the last units are fewer than the threads, their
     * parts are shared out instead. */
    size_t parts;
    bool joins_pairs; /* two units for each thread make one item, which is one long read */
};

size_t partition_count(const struct partition *partition);

/* In parts. */
struct unit_range partition_item(const struct partition *partition, size_t item);

/* A job's items: a partition for each of the pool's teams. Start from zeros. */
struct schedule {
    size_t teams, items;
    size_t ends[TEAMS_MAX]; /* for `team_ends` in the job */
    struct partition partitions[TEAMS_MAX];
};

void schedule_add(struct schedule *schedule, struct partition partition);

struct team_range {
    size_t team;
    struct unit_range range; /* in that team's partition */
};

struct team_range schedule_item(const struct schedule *schedule, size_t item);
