#include "engine/threads/team.h"

#include <assert.h>

size_t team_of_worker(const struct teams *teams, size_t worker)
{
    size_t team = 0;
    for (; worker >= teams->team[team].workers; team++)
        worker -= teams->team[team].workers;
    return team;
}

size_t teams_workers(const struct teams *teams)
{
    size_t workers = 0;
    for (size_t i = 0; i < teams->count; i++)
        workers += teams->team[i].workers;
    return workers;
}

static size_t speed_of_first(const struct teams *teams, size_t count)
{
    size_t speed = 0;
    for (size_t i = 0; i < count; i++)
        speed += teams->team[i].workers * teams->team[i].speed;
    return speed;
}

size_t teams_speed(const struct teams *teams)
{
    return speed_of_first(teams, teams->count);
}

struct unit_range team_share(const struct teams *teams, size_t team, size_t units)
{
    if (teams->count == 1)
        return (struct unit_range){0, units};
    size_t total = teams_speed(teams);
    assert(total > 0);
    return (struct unit_range){(units * speed_of_first(teams, team) + total / 2) / total,
                               (units * speed_of_first(teams, team + 1) + total / 2) / total};
}
