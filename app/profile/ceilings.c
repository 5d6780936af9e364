#include "app/profile/ceilings.h"

#include <semaphore.h>
#include <stdlib.h>

#include "app/profile/ceilings_cache.h"
#include "engine/backend/setup.h"
#include "engine/base/clock.h"
#include "engine/bench/ceilings.h"
#include "engine/profile/snapshot.h"
#include "engine/threads/thread.h"
#include "engine/threads/topology.h"

static const uint64_t IDLE_NANOSECONDS = 700000000;

struct ceilings_search {
    struct profile *profile;
    bool keep;
    struct profile_ceilings best; /* so far: other work can only lower a measure */
    bool started;
    pthread_t thread;
    sem_t ending;
    atomic_bool abandoned;
    uint64_t replies; /* that had begun when the measuring did */
};

static bool is_interrupted(void *context)
{
    struct ceilings_search *search = context;
    struct profile_state state = profile_state(search->profile);
    return atomic_load(&search->abandoned) || state.running || state.replies != search->replies;
}

static void raise_to(struct profile_ceilings *best, struct profile_ceilings measured)
{
    best->memory_bytes = size_max(best->memory_bytes, measured.memory_bytes);
    best->cache_bytes = size_max(best->cache_bytes, measured.cache_bytes);
    best->integer_operations = size_max(best->integer_operations, measured.integer_operations);
    best->float_operations = size_max(best->float_operations, measured.float_operations);
}

/* False if it should be tried again later. */
static bool try_measuring(struct ceilings_search *search)
{
    const struct profile_setup *setup = profile_setup(search->profile);
    struct profile_ceilings ceilings;
    enum ceilings_outcome outcome =
        is_interrupted(search) ? CEILINGS_STOPPED
                               : ceilings_measure(setup, is_interrupted, search, &ceilings);
    if (outcome == CEILINGS_MEASURED || outcome == CEILINGS_DISTURBED) {
        raise_to(&search->best, ceilings);
        profile_set_ceilings(search->profile, search->best);
    }
    if (outcome == CEILINGS_MEASURED && search->keep)
        ceilings_store(setup, &search->best);
    return outcome != CEILINGS_STOPPED;
}

static bool wait_for_end(struct ceilings_search *search)
{
    uint64_t until = clock_nanoseconds() + IDLE_NANOSECONDS;
    const struct timespec time = {(time_t)(until / 1000000000), (long)(until % 1000000000)};
    return sem_clockwait(&search->ending, CLOCK_MONOTONIC, &time) == 0;
}

static void *search_main(void *argument)
{
    struct ceilings_search *search = argument;
    for (bool ending = false; !ending;) {
        struct profile_state before = profile_state(search->profile);
        ending = wait_for_end(search);
        search->replies = ending ? profile_state(search->profile).replies : before.replies;
        if ((ending || !before.running) && try_measuring(search))
            break;
    }
    return NULL;
}

static void start(struct ceilings_search *search)
{
    struct error ignored;
    sem_init(&search->ending, 0, 0);
    search->started =
        thread_start(&search->thread, "vitro-ceilings", search_main, search, &ignored);
}

static void finish(struct ceilings_search *search, bool needed)
{
    if (!search->started)
        return;
    atomic_store(&search->abandoned, !needed);
    sem_post(&search->ending);
    pthread_join(search->thread, NULL);
    sem_destroy(&search->ending);
}

struct ceilings_search *ceilings_begin(struct profile *profile, bool keep)
{
    const struct profile_setup *setup = profile_setup(profile);
    struct ceilings_search *search = ceilings_threads(setup) > 0 ? malloc(sizeof *search) : NULL;
    if (!search)
        return NULL;
    *search = (struct ceilings_search){.profile = profile, .keep = keep};
    enum cached_ceilings cached = ceilings_load(setup, &search->best);
    profile_set_ceilings(profile, search->best);
    if (cached != CACHED_FRESH)
        start(search);
    return search;
}

static bool are_beaten(const struct profile *profile, enum profile_extent extent)
{
    struct profile_view *view = profile_view_take(profile, extent);
    bool beaten = view && view->beats_ceilings;
    profile_view_destroy(view);
    return beaten;
}

static bool are_too_low(const struct profile *profile)
{
    return are_beaten(profile, PROFILE_LAST_REPLY) || are_beaten(profile, PROFILE_WHOLE_RUN);
}

void ceilings_end(struct ceilings_search *search, bool needed)
{
    if (!search)
        return;
    finish(search, needed);
    if (needed && are_too_low(search->profile)) {
        start(search);
        finish(search, true);
    }
    if (search->keep && are_too_low(search->profile))
        ceilings_forget(profile_setup(search->profile));
    free(search);
}

uint64_t ceilings_memory_bandwidth(void)
{
    struct error ignored;
    struct topology *topology = topology_create(0, &ignored);
    if (!topology)
        return 0;
    struct profile_setup setup = {.threads = topology_usable_cores(topology)};
    setup_describe_machine(&setup, topology);
    topology_destroy(topology);
    struct profile_ceilings ceilings;
    bool known = ceilings_load(&setup, &ceilings) != CACHED_NONE ||
                 ceilings_measure(&setup, NULL, NULL, &ceilings) != CEILINGS_UNKNOWN;
    return known ? ceilings.memory_bytes : 0;
}
