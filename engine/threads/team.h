/* Workers that are on one NUMA node and of one speed form a team. Most machines have one team. */
#pragma once

#include <stddef.h>

enum {
    TEAMS_MAX = 16,
    FULL_SPEED = 8, /* that of the fastest kind of core */
};

struct team {
    size_t workers;
    size_t speed;  /* of each worker; at least 1 */
    unsigned node; /* the operating system's NUMA node index */
};

/* Workers are numbered team by team, and the fastest teams come first. */
struct teams {
    size_t count;
    struct team team[TEAMS_MAX];
};

struct unit_range {
    size_t begin, end;
};

size_t team_of_worker(const struct teams *teams, size_t worker);

/* Totals over all teams. */
size_t teams_workers(const struct teams *teams);
size_t teams_speed(const struct teams *teams);

/* The team's part of `units`, in proportion to the speed of all its workers. It may be empty. */
struct unit_range team_share(const struct teams *teams, size_t team, size_t units);
