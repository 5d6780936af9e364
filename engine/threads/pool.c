#include "engine/threads/pool.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/base/clock.h"
#include "engine/base/common.h"
#include "engine/threads/thread.h"
#include "engine/threads/topology.h"

/* Long enough to span the sampling between two tokens, since waking costs tens of microseconds. */
static const uint64_t SPIN_NANOSECONDS = 500000;

struct worker {
    alignas(CACHE_LINE) struct pool *pool;
    size_t index, team;
    pthread_t thread;
    const struct item_queue *queue; /* of its latest item */
    uint64_t spun;                  /* nanoseconds of spinning not yet in the profile */
    uint64_t clock; /* the latest clock reading, reused since reads slow a small model */
    int cpu;
};

/* Lets threads sleep until a condition holds, without a mutex. */
struct eventcount {
    alignas(CACHE_LINE) _Atomic uint32_t epoch; /* the futex word */
    _Atomic uint32_t sleepers;
};

/* One team's items of the current job. */
struct item_queue {
    alignas(CACHE_LINE) _Atomic int64_t unclaimed; /* failed claims take it below zero */
    size_t end;
    const struct pool_job *job;
    uint64_t began; /* when the job was dispatched, if it is profiled */
};

/* A thread reads a queue's `job` only while it holds an unreported item, and the job cannot end
 * until then. So any item that a late thread claims belongs to the current job, and no generation
 * count is needed. */
struct pool { // NOLINT(clang-analyzer-optin.performance.Padding): writers keep lines apart
    struct item_queue queues[TEAMS_MAX];
    alignas(CACHE_LINE) atomic_size_t unfinished;
    atomic_size_t finisher; /* the latest worker to report */
    struct eventcount work_event;
    struct eventcount done_event;
    alignas(CACHE_LINE) struct topology *topology;
    struct teams teams;
    size_t threads;
    size_t started;
    atomic_bool closing;
    atomic_bool filling; /* some teams' queues are not filled yet, so workers must wait */
    bool oversubscribed; /* more threads than cores */
    struct worker *workers;
};

static void cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* Call after making the condition true. */
static void eventcount_notify(struct eventcount *event, size_t threads)
{
    if (atomic_load(&event->sleepers) == 0)
        return;
    atomic_fetch_add(&event->epoch, 1);
    syscall(SYS_futex, &event->epoch, FUTEX_WAKE_PRIVATE, (int)size_min(threads, INT_MAX));
}

/* Spins for a while, then sleeps. A sleeper registers before it last checks the condition, and
 * eventcount_notify checks for sleepers after the condition changes, so no wakeup is lost. */
static void eventcount_wait(struct eventcount *event, struct worker *worker,
                            bool (*ready)(const struct pool *))
{
    const struct pool *pool = worker->pool;
    uint64_t began = worker->clock = clock_nanoseconds();
    uint64_t spun = 0;
    while (!ready(pool) && spun < SPIN_NANOSECONDS) {
        if (pool->oversubscribed)
            sched_yield(); /* the thread that is waited for may need this core */
        else
            cpu_relax();
        worker->clock = clock_nanoseconds();
        spun = worker->clock - began;
    }
    worker->spun += spun;
    if (spun < SPIN_NANOSECONDS)
        return;

    uint32_t epoch = atomic_load(&event->epoch);
    atomic_fetch_add(&event->sleepers, 1);
    if (!ready(pool))
        syscall(SYS_futex, &event->epoch, FUTEX_WAIT_PRIVATE, epoch, NULL);
    atomic_fetch_sub(&event->sleepers, 1);
    worker->clock = clock_nanoseconds();
}

static bool has_work(const struct pool *pool)
{
    for (size_t team = 0; team < pool->teams.count; team++) {
        if (atomic_load(&pool->queues[team].unclaimed) > 0)
            return !atomic_load(&pool->filling);
    }
    return atomic_load(&pool->closing);
}

static bool is_done(const struct pool *pool)
{
    return atomic_load(&pool->unfinished) == 0;
}

static void prepare_profile(struct worker *worker, const struct pool_job *job)
{
    if (job->zone) {
        worker->cpu = sched_getcpu();
        profile_prepare(job->zone, worker->index, worker->clock);
    }
}

static uint64_t second_part(const struct pool_job *job, uint64_t nanoseconds)
{
    return (uint64_t)(job->second_share * (double)nanoseconds);
}

/* The work began when the job was dispatched or the thread stopped waiting, whichever came
 * later. */
static void profile_work(struct worker *worker, const struct pool_job *job, uint64_t given)
{
    if (job->zone) {
        uint64_t began = worker->clock > given ? worker->clock : given;
        uint64_t ended = worker->clock = clock_nanoseconds();
        uint64_t split = ended - second_part(job, ended - began);
        uint64_t second_spin = second_part(job, worker->spun);
        profile_count_work(job->zone, worker->index, (struct interval){began, split},
                           worker->spun - second_spin, worker->cpu);
        if (job->second_zone)
            profile_count_work(job->second_zone, worker->index, (struct interval){split, ended},
                               second_spin, worker->cpu);
    }
    worker->spun = 0;
}

static void profile_dispatch(const struct pool *pool, const struct pool_job *job, uint64_t began)
{
    uint64_t ended = pool->workers[0].clock, split = ended - second_part(job, ended - began);
    size_t finisher = atomic_load_explicit(&pool->finisher, memory_order_relaxed);
    profile_count_dispatch(job->zone, job->items, (struct interval){began, split}, finisher);
    if (job->second_zone)
        profile_count_dispatch(job->second_zone, job->items, (struct interval){split, ended},
                               finisher);
}

/* Runs items until none is left, and returns how many. The job cannot end until they are
 * reported. */
static size_t take_items(struct worker *worker)
{
    struct pool *pool = worker->pool;
    size_t taken = 0;
    for (size_t i = 0; i < pool->teams.count; i++) {
        struct item_queue *queue = &pool->queues[(worker->team + i) % pool->teams.count];
        if (i > 0 && atomic_load(&queue->unclaimed) <= 0)
            continue; /* a failed claim would take the cache line from its own team */
        for (int64_t left; (left = atomic_fetch_sub(&queue->unclaimed, 1)) > 0; taken++) {
            const struct pool_job *job = queue->job;
            worker->queue = queue;
            if (taken == 0)
                __builtin_prefetch(job->zone); /* the caller has just written it */
            if (!cancel_requested(job->cancel))
                job->run(job->context, queue->end - (size_t)left, worker->index);
            if (taken == 0)
                prepare_profile(worker, job);
        }
    }
    return taken;
}

/* Marks the items as done. True if they were the job's last. */
static bool report_items(struct worker *worker, size_t taken)
{
    struct pool *pool = worker->pool;
    atomic_store_explicit(&pool->finisher, worker->index, memory_order_relaxed);
    return atomic_fetch_sub(&pool->unfinished, taken) == taken;
}

static void *worker_main(void *argument)
{
    struct worker *worker = argument;
    struct pool *pool = worker->pool;
    topology_bind_thread(pool->topology, &pool->teams, worker->index);
    while (!atomic_load(&pool->closing)) {
        size_t taken = take_items(worker);
        if (taken > 0) {
            profile_work(worker, worker->queue->job, worker->queue->began);
            if (report_items(worker, taken))
                eventcount_notify(&pool->done_event, 1);
        }
        eventcount_wait(&pool->work_event, worker, has_work);
    }
    return NULL;
}

static void fill_queues(struct pool *pool, const struct pool_job *job, uint64_t began)
{
    if (pool->teams.count > 1)
        atomic_store(&pool->filling, true);
    for (size_t team = 0, first = 0; first < job->items; team++) {
        struct item_queue *queue = &pool->queues[team];
        queue->job = job;
        queue->began = began;
        queue->end = job->team_ends ? job->team_ends[team] : job->items;
        atomic_store(&queue->unclaimed, (int64_t)(queue->end - first));
        first = queue->end;
    }
    if (pool->teams.count > 1)
        atomic_store(&pool->filling, false);
}

/* Unlike a worker, the caller can update the profile after it reports its items, so one clock
 * reading can end both its work and the dispatch. */
static void run_in_parallel(struct pool *pool, const struct pool_job *job, uint64_t began)
{
    struct worker *caller = &pool->workers[0];
    atomic_store(&pool->unfinished, job->items);
    fill_queues(pool, job, began);
    eventcount_notify(&pool->work_event, job->items - 1);
    size_t taken = take_items(caller);
    bool done = taken > 0 && report_items(caller, taken);
    if (taken > 0)
        profile_work(caller, job, began);
    if (done)
        return;
    while (!is_done(pool))
        eventcount_wait(&pool->done_event, caller, is_done);
    caller->clock = clock_nanoseconds(); /* a worker may have ended after the wait's last reading */
}

bool pool_run(struct pool *pool, const struct pool_job *job)
{
    struct worker *caller = &pool->workers[0];
    uint64_t began = caller->clock = job->zone ? clock_nanoseconds() : 0;
    if (job->items == 1) {
        prepare_profile(caller, job);
        if (!cancel_requested(job->cancel))
            job->run(job->context, 0, 0);
        profile_work(caller, job, began);
    } else if (job->items > 1) {
        run_in_parallel(pool, job, began);
    }
    if (job->zone)
        profile_dispatch(pool, job, began);
    return !cancel_requested(job->cancel);
}

static bool start_workers(struct pool *pool, size_t threads, size_t core_limit,
                          enum pinning pinning, struct error *error)
{
    pool->topology = topology_create(core_limit, error);
    if (!pool->topology)
        return false;
    topology_set_pinning(pool->topology, pinning);
    pool->threads = threads ? threads : topology_default_workers(pool->topology);
    pool->teams = topology_teams(pool->topology, pool->threads);
    pool->oversubscribed = pool->threads > pool_usable_cores(pool);
    pool->workers = aligned_alloc(CACHE_LINE, pool->threads * sizeof *pool->workers);
    if (!pool->workers)
        return FAIL_MEMORY(error);
    for (; pool->started < pool->threads; pool->started++) {
        struct worker *worker = &pool->workers[pool->started];
        *worker = (struct worker){.pool = pool,
                                  .index = pool->started,
                                  .team = team_of_worker(&pool->teams, pool->started)};
        if (worker->index > 0 &&
            !thread_start(&worker->thread, "vitro-worker", worker_main, worker, error))
            return false;
    }
    return true;
}

struct pool *pool_create(size_t threads, struct error *error)
{
    return pool_create_within(threads, 0, PIN_AUTO, error);
}

struct pool *pool_create_within(size_t threads, size_t core_limit, enum pinning pinning,
                                struct error *error)
{
    struct pool *pool = aligned_alloc(CACHE_LINE, sizeof *pool);
    if (!pool)
        return FAIL_NULL_MEMORY(error);
    *pool = (struct pool){0};
    if (start_workers(pool, threads, core_limit, pinning, error))
        return pool;
    pool_destroy(pool);
    return NULL;
}

void pool_destroy(struct pool *pool)
{
    if (!pool)
        return;
    atomic_store(&pool->closing, true);
    eventcount_notify(&pool->work_event, pool->threads);
    for (size_t i = 1; i < pool->started; i++)
        pthread_join(pool->workers[i].thread, NULL);
    if (pool->topology)
        topology_unbind_thread(pool->topology);
    topology_destroy(pool->topology);
    free(pool->workers);
    free(pool);
}

size_t pool_threads(const struct pool *pool)
{
    return pool->threads;
}

size_t pool_usable_cores(const struct pool *pool)
{
    return topology_usable_cores(pool->topology);
}

const struct topology *pool_topology(const struct pool *pool)
{
    return pool->topology;
}

const struct teams *pool_teams(const struct pool *pool)
{
    return &pool->teams;
}

void pool_bind_caller(const struct pool *pool)
{
    topology_bind_thread(pool->topology, &pool->teams, 0);
}
