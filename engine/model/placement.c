#include "engine/model/placement.h"

#include <unistd.h>

#include "engine/threads/topology.h"

/* Each bound range is a mapping of its own, and Linux allows a process 65,530 by default. */
static const size_t RANGES_MAX = 16384;

/* Binds the rows of a matrix, or of one expert. A page that two teams share goes to the first. */
static void bind_rows(const struct pool *pool, uint8_t *copy, size_t units, size_t unit_size)
{
    const struct teams *teams = pool_teams(pool);
    size_t page = (size_t)sysconf(_SC_PAGESIZE), skew = (uintptr_t)copy % page;
    for (size_t team = 0; team < teams->count; team++) {
        struct unit_range share = team_share(teams, team, units);
        size_t begin = size_round_up(skew + share.begin * unit_size, page);
        size_t end = size_round_up(skew + share.end * unit_size, page);
        if (begin < end)
            topology_bind_memory(pool_topology(pool), copy + (begin - skew), end - begin,
                                 teams->team[team].node);
    }
}

static bool spans_nodes(const struct teams *teams)
{
    for (size_t team = 1; team < teams->count; team++) {
        if (teams->team[team].node != teams->team[0].node)
            return true;
    }
    return false;
}

static size_t slices_of(const struct matrix *matrix)
{
    return matrix->expert_rows ? matrix->rows / matrix->expert_rows : 1;
}

/* Unbound memory is interleaved over the nodes. That includes all experts if there are too many to
 * bind. */
void placement_bind_copies(const struct model *model, const struct pool *pool)
{
    if (model->copies.memory)
        topology_spread_memory(pool_topology(pool), model->copies.memory, model->copies.size);
    if (!spans_nodes(pool_teams(pool)))
        return;
    size_t ranges = 0;
    for (const struct matrix *matrix = model->matrices; matrix; matrix = matrix->next)
        ranges += slices_of(matrix) * pool_teams(pool)->count;
    for (const struct matrix *matrix = model->matrices; matrix; matrix = matrix->next) {
        if (!matrix->interleaved || (matrix->expert_rows && ranges > RANGES_MAX))
            continue;
        size_t units = size_divide_up(matrix->rows / slices_of(matrix), ROW_UNIT);
        size_t unit_size = ROW_UNIT * matrix->tiling.row_size;
        for (size_t slice = 0; slice < slices_of(matrix); slice++)
            bind_rows(pool, matrix->interleaved + slice * units * unit_size, units, unit_size);
    }
}
