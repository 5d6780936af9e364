/* Guided scheduling: divides equal units of work into items for the pool. The first items are
 * large, for long sequential reads and few atomic claims. Later ones shrink, so that the threads
 * finish together. */
#pragma once

#include <stdbool.h>

#include "engine/threads/team.h"

struct partition {
    size_t units;
    size_t threads;
    size_t largest; /* the most units in an item; at least 1 */
    /* The parts that a unit can be split into; at least 1. When fewer units remain than there are
     * threads, their parts are distributed instead. */
    size_t parts;
    bool joins_pairs; /* with two units per thread, make them one item for a longer read */
};

size_t partition_count(const struct partition *partition);

/* The range that an item covers, counted in parts. */
struct unit_range partition_item(const struct partition *partition, size_t item);

/* A job's items: a partition for each of the pool's teams. A zeroed schedule is empty. */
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
