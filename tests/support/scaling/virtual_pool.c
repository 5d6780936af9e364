#include "tests/support/scaling/virtual_pool.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "engine/threads/topology.h"
#include "tests/support/scaling/counting_kernels.h"

/* A mixture's scalar steps call no kernel. In float operations: choosing for one row, for each
 * expert; and the serial sort, for each expert and each route. */
static const double CHOICE_COST = 500, SORT_COST = 300;

struct pool {
    const struct virtual_machine *machine;
    struct topology *topology;
    struct teams teams;
    size_t threads;
    size_t running; /* worker */
    double counted; /* the meter's seconds when the last dispatch ended */
    struct pass_cost cost;
};

/* A team's items. */
struct virtual_queue {
    size_t next, end;
    double free_at; /* when its counter can next be claimed */
};

static bool chooses_experts(const struct pool_job *job)
{
    return job->zone->op == OP_ROUTER && job->zone->operations == 0;
}

static double run_item(struct pool *pool, const struct pool_job *job, size_t item, size_t worker)
{
    double before = work_meter.seconds;
    pool->running = worker;
    job->run(job->context, item, worker);
    if (chooses_experts(job))
        work_meter_add(CHOICE_COST * (double)work_meter.forward->block->shape->experts);
    bool is_slow = pool->machine->first_slow > 0 && worker >= pool->machine->first_slow;
    return (work_meter.seconds - before) / (is_slow ? pool->machine->slow_speed : 1);
}

/* Returns when the last item ends. Queues are tried in the real pool's order. */
static double share_job(struct pool *pool, const struct pool_job *job)
{
    struct virtual_queue queues[TEAMS_MAX] = {{.end = job->items}};
    for (size_t team = 0; job->team_ends && team < pool->teams.count; team++)
        queues[team] = (struct virtual_queue){team > 0 ? job->team_ends[team - 1] : 0,
                                              .end = job->team_ends[team]};
    double free_at[VIRTUAL_WORKERS_MAX] = {0}, end = 0;
    for (size_t done = 0; done < job->items; done++) {
        size_t worker = 0;
        for (size_t other = 1; other < pool->threads; other++)
            worker = free_at[other] < free_at[worker] ? other : worker;
        size_t team = team_of_worker(&pool->teams, worker);
        while (queues[team].next == queues[team].end)
            team = team + 1 < pool->teams.count ? team + 1 : 0;
        struct virtual_queue *queue = &queues[team];
        queue->free_at = fmax(queue->free_at, free_at[worker]) + pool->machine->claim_seconds;
        free_at[worker] = queue->free_at + run_item(pool, job, queue->next++, worker);
        end = fmax(end, free_at[worker]);
    }
    return end;
}

bool pool_run(struct pool *pool, const struct pool_job *job)
{
    if (!job->zone || job->items == 0)
        return true;
    assert(job->zone->layer <= VIRTUAL_LAYERS_MAX);
    const struct work_meter before = work_meter;
    bool is_shared = job->items > 1;
    double longest = is_shared ? share_job(pool, job) : run_item(pool, job, 0, 0);
    double bytes = work_meter.bytes - before.bytes, serial = before.seconds - pool->counted;

    struct op_cost *cost = &pool->cost.ops[job->zone->layer][job->zone->op];
    cost->seconds += serial + fmax(longest, bytes / pool->machine->memory_rate) +
                     (is_shared ? pool->machine->dispatch_seconds : 0);
    cost->work += work_meter.seconds - pool->counted;
    cost->bytes += fmin(bytes, (double)job->zone->bytes);
    pool->cost.dispatches[job->zone->layer] += is_shared;
    pool->counted = work_meter.seconds;
    if (chooses_experts(job)) {
        const struct layer_shape *shape = work_meter.forward->block->shape;
        work_meter_add(SORT_COST * (double)(shape->experts + job->items * shape->experts_used));
    }
    return true;
}

struct pool *virtual_pool_create(const struct virtual_machine *machine, size_t workers,
                                 struct error *error)
{
    assert(workers <= VIRTUAL_WORKERS_MAX);
    struct pool *pool = malloc(sizeof *pool);
    if (!pool)
        return FAIL_NULL_MEMORY(error);
    *pool = (struct pool){machine, topology_create(0, error), .threads = workers};
    if (!pool->topology) {
        free(pool);
        return NULL;
    }
    pool->teams = topology_teams(pool->topology, workers);
    return pool;
}

struct pass_cost virtual_pool_take_cost(struct pool *pool)
{
    struct pass_cost cost = pool->cost;
    pool->cost = (struct pass_cost){0};
    pool->counted = work_meter.seconds = work_meter.bytes = 0;
    return cost;
}

const struct team *virtual_pool_running_team(const struct pool *pool)
{
    return &pool->teams.team[team_of_worker(&pool->teams, pool->running)];
}

void pool_destroy(struct pool *pool)
{
    if (pool)
        topology_destroy(pool->topology);
    free(pool);
}

size_t pool_threads(const struct pool *pool)
{
    return pool->threads;
}

const struct teams *pool_teams(const struct pool *pool)
{
    return &pool->teams;
}

const struct topology *pool_topology(const struct pool *pool)
{
    return pool->topology;
}
