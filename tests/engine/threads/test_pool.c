#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "engine/base/common.h"
#include "engine/profile/block.h"
#include "engine/profile/counters.h"
#include "engine/profile/interference.h"
#include "engine/profile/snapshot.h"
#include "engine/threads/pool.h"
#include "tests/support/synthetic_machine.h"
#include "tests/support/unit.h"

enum { ITEMS_MAX = 70 };

static struct pool *open_pool(size_t threads)
{
    struct error error;
    struct pool *pool = pool_create(threads, &error);
    assert_succeeds(pool, &error);
    return pool;
}

/* Plain memory, so that ThreadSanitizer checks what the pool promises of visibility. */
struct visits {
    size_t runs[ITEMS_MAX];
    size_t by_worker[ITEMS_MAX];
    atomic_bool cancelled;
};

static void count_item(void *context, size_t item, size_t worker)
{
    struct visits *visits = context;
    visits->runs[item]++;
    visits->by_worker[worker]++;
}

UNIT_TEST(runs_each_item_once_awake_or_asleep)
{
    static const size_t sizes[] = {1, 2, 5, 32};
    for (size_t s = 0; s < COUNT_OF(sizes); s++) {
        struct pool *pool = open_pool(sizes[s]);
        for (size_t round = 0; round < 500; round++) {
            struct visits visits = {0};
            size_t items = round % ITEMS_MAX;
            if (round % 50 == 0)
                usleep(3000); /* past the spin */
            assert_true(pool_run(pool, &(struct pool_job){count_item, &visits, .items = items}));
            size_t total = 0;
            for (size_t i = 0; i < ITEMS_MAX; i++) {
                assert_int_equal(visits.runs[i], i < items);
                total += i < sizes[s] ? visits.by_worker[i] : 0;
            }
            assert_int_equal(total, items);
        }
        pool_destroy(pool);
    }
}

/* Item 0 stands for a stalled thread: it ends only once others have done all the rest. */
static void stall_first(void *context, size_t item, size_t worker)
{
    (void)worker;
    atomic_size_t *done = context;
    while (item == 0 && atomic_load(done) < ITEMS_MAX - 1)
        usleep(100);
    atomic_fetch_add(done, 1);
}

UNIT_TEST(a_stalled_thread_keeps_no_work_from_the_others)
{
    struct pool *pool = open_pool(2);
    atomic_size_t done = 0;
    usleep(3000);
    assert_true(pool_run(pool, &(struct pool_job){stall_first, &done, .items = ITEMS_MAX}));
    assert_int_equal(done, ITEMS_MAX);
    pool_destroy(pool);
}

/* With a worker on each node. */
static struct pool *open_pool_on_nodes(void)
{
    assert_true(synthetic_machine_use("numa:3 core:1 pu:1", NULL));
    struct pool *pool = open_pool(3);
    synthetic_machine_leave();
    assert_int_equal(pool_teams(pool)->count, 3);
    return pool;
}

UNIT_TEST(teams_run_each_item_once_and_take_over_from_a_stalled_one)
{
    struct pool *pool = open_pool_on_nodes();
    for (size_t round = 0; round < 500; round++) {
        struct visits visits = {0};
        const size_t ends[] = {round % 3, round % 3 + round % 5, round % 3 + round % 5 + round % 7};
        assert_true(pool_run(pool, &(struct pool_job){count_item, &visits, ends[2],
                                                      .team_ends = round % 2 ? ends : NULL}));
        for (size_t i = 0; i < ITEMS_MAX; i++)
            assert_int_equal(visits.runs[i], i < ends[2]);
    }
    atomic_size_t done = 0;
    assert_true(pool_run(pool, &(struct pool_job){stall_first, &done, ITEMS_MAX,
                                                  .team_ends = (size_t[]){50, 60, ITEMS_MAX}}));
    assert_int_equal(done, ITEMS_MAX);
    pool_destroy(pool);
}

struct lockstep {
    pthread_barrier_t barrier;
    size_t workers[ITEMS_MAX]; /* [item] */
};

static void run_in_step(void *context, size_t item, size_t worker)
{
    struct lockstep *lockstep = context;
    lockstep->workers[item] = worker;
    pthread_barrier_wait(&lockstep->barrier);
}

/* The first job only waits for the threads to start. */
UNIT_TEST(workers_that_keep_in_step_run_only_their_own_teams_items)
{
    struct pool *pool = open_pool_on_nodes();
    struct lockstep lockstep;
    pthread_barrier_init(&lockstep.barrier, NULL, 3);
    pool_run(pool, &(struct pool_job){run_in_step, &lockstep, .items = 3});
    pool_run(pool,
             &(struct pool_job){run_in_step, &lockstep, 12, .team_ends = (size_t[]){4, 8, 12}});
    for (size_t item = 0; item < 12; item++)
        assert_int_equal(lockstep.workers[item], item / 4);
    pthread_barrier_destroy(&lockstep.barrier);
    pool_destroy(pool);
}

static void cancel_at_ten(void *context, size_t item, size_t worker)
{
    struct visits *visits = context;
    count_item(visits, item, worker);
    if (item == 10)
        atomic_store(&visits->cancelled, true);
}

UNIT_TEST(a_job_stops_before_its_next_item_once_all_its_requests_are_cancelled)
{
    struct pool *pool = open_pool(1);
    struct visits visits = {0};
    struct cancel cancel = {.flag = &visits.cancelled};
    const struct pool_job job = {cancel_at_ten, &visits, ITEMS_MAX, .cancel = &cancel};
    assert_false(pool_run(pool, &job));
    assert_int_equal(visits.by_worker[0], 11);
    atomic_bool other = false;
    cancel.next = &(struct cancel){.flag = &other};
    assert_true(pool_run(pool, &job));
    assert_int_equal(visits.by_worker[0], 11 + ITEMS_MAX);
    pool_destroy(pool);
}

struct watched {
    struct profile *profile;
    struct profile_snapshot *snapshot;
};

static void snapshot_in_first(void *context, size_t item, size_t worker)
{
    (void)worker;
    struct watched *watched = context;
    if (item == 0)
        profile_snapshot_take(watched->snapshot, watched->profile);
}

UNIT_TEST(counts_dispatches_while_a_reader_looks)
{
    struct pool *pool = open_pool(3);
    struct watched watched = {.profile = profile_create(3, 2)};
    watched.snapshot = profile_snapshot_create(watched.profile);
    const struct profile_zone zone = {watched.profile, PHASE_DECODE, 2,
                                      OP_QKV,          100,          .operations = 7};
    profile_resume(watched.profile, PHASE_DECODE);
    for (size_t i = 0; i < 200; i++)
        pool_run(pool, &(struct pool_job){snapshot_in_first, &watched, 9, .zone = &zone});
    profile_snapshot_take(watched.snapshot, watched.profile);
    const struct block_shape shape = watched.snapshot->shape;
    const struct tally *tally = watched.snapshot->tally;
    const struct zone_counters *counted = &tally->zones[block_zone(shape, PHASE_DECODE, 2, OP_QKV)];
    assert_int_equal(counter_read(&counted->calls), 200);
    assert_int_equal(counter_read(&counted->items), 1800);
    assert_int_equal(counter_read(&counted->bytes), 20000);
    uint64_t finishes = 0;
    for (size_t thread = 0; thread < shape.threads; thread++)
        finishes += counter_read(&tally_thread(tally, shape, thread)->finished_last[PHASE_DECODE]);
    assert_int_equal(finishes, 200);
    assert_true(profile_threads_are_due(watched.profile)); /* the caller never reads /proc */
    pool_destroy(pool);
    profile_snapshot_destroy(watched.snapshot);
    profile_destroy(watched.profile);
}

UNIT_TEST(a_limit_on_cores_sets_the_default_size)
{
    struct error error;
    struct pool *pool = pool_create_within(0, 1, PIN_AUTO, &error);
    assert_succeeds(pool, &error);
    assert_true(pool_threads(pool) == 1 && pool_usable_cores(pool) == 1);
    pool_destroy(pool);
}

UNIT_TEST(the_default_size_follows_the_affinity_mask)
{
    cpu_set_t before;
    cpu_set_t one;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    struct pool *pool = open_pool(0);
    assert_int_equal(pool_threads(pool), 1);
    pool_destroy(pool);
    assert_int_equal(sched_setaffinity(0, sizeof before, &before), 0);
}

UNIT_TEST(a_placed_caller_gets_its_mask_back)
{
    cpu_set_t before;
    cpu_set_t after;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    struct pool *pool = open_pool(0);
    pool_bind_caller(pool);
    pool_destroy(pool);
    assert_int_equal(sched_getaffinity(0, sizeof after, &after), 0);
    assert_true(CPU_EQUAL(&before, &after));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_each_item_once_awake_or_asleep),
        cmocka_unit_test(a_stalled_thread_keeps_no_work_from_the_others),
        cmocka_unit_test(teams_run_each_item_once_and_take_over_from_a_stalled_one),
        cmocka_unit_test(workers_that_keep_in_step_run_only_their_own_teams_items),
        cmocka_unit_test(a_job_stops_before_its_next_item_once_all_its_requests_are_cancelled),
        cmocka_unit_test(counts_dispatches_while_a_reader_looks),
        cmocka_unit_test(a_limit_on_cores_sets_the_default_size),
        cmocka_unit_test(the_default_size_follows_the_affinity_mask),
        cmocka_unit_test(a_placed_caller_gets_its_mask_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
