#include "app/profile/ceilings.h"

#include <inttypes.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "app/base/paths.h"
#include "app/profile/fields.h"
#include "engine/backend/setup.h"
#include "engine/base/clock.h"
#include "engine/base/json_file.h"
#include "engine/base/staged_file.h"
#include "engine/bench/ceilings.h"
#include "engine/profile/snapshot.h"
#include "engine/threads/thread.h"
#include "engine/threads/topology.h"

enum {
    CACHE_VERSION = 1, /* changes with the probes */
    FRESH_SECONDS = 7 * 24 * 60 * 60,
};

/* There is one file for each machine, thread count and version, since machines may share a home. */
static bool cache_path(const struct profile_setup *setup, struct path *path, struct error *error)
{
    char machine[256];
    snprintf(machine, sizeof machine, "%s %s %" PRIu64 " %" PRIu64 " %" PRIu64, setup->cpu,
             setup->best_isa, setup->usable_cores, setup->l3_bytes, setup->numa_nodes);
    char name[96];
    snprintf(name, sizeof name, "vitro/ceilings/v%d-%08x-t%" PRIu64 ".json", CACHE_VERSION,
             (unsigned)XXH32(machine, strlen(machine), 0), ceilings_threads(setup));
    return path_in_user_cache(path, name, error);
}

enum cached_ceilings ceilings_load(const struct profile_setup *setup,
                                   struct profile_ceilings *ceilings)
{
    struct path path;
    struct stat status;
    SCOPED(json_file_close) struct json_file file = {0};
    struct profile_ceilings read = {0};
    bool complete = cache_path(setup, &path, IGNORED_ERROR) && stat(path.text, &status) == 0 &&
                    json_file_open_path(&file, path.text, IGNORED_ERROR) &&
                    fields_read(file.root, ceilings_fields, &read, IGNORED_ERROR) &&
                    read.memory_bytes && read.cache_bytes && read.integer_operations &&
                    read.float_operations;
    *ceilings = complete ? read : (struct profile_ceilings){0};
    if (!complete)
        return CACHED_NONE;
    return difftime(time(NULL), status.st_mtime) < FRESH_SECONDS ? CACHED_FRESH : CACHED_OLD;
}

void ceilings_store(const struct profile_setup *setup, const struct profile_ceilings *ceilings)
{
    struct path path;
    json_auto_t *root =
        fields_add(json_pack("{ss si}", "format", "vitro-ceilings", "version", CACHE_VERSION),
                   ceilings_fields, ceilings);
    char *text = json_dumps(root, JSON_INDENT(2));
    if (text && cache_path(setup, &path, IGNORED_ERROR) &&
        path_make_parents(path.text, IGNORED_ERROR))
        staged_file_put(path.text, span_of(text), IGNORED_ERROR);
    free(text);
}

/* How long the engine must be idle before a measurement starts. */
static const uint64_t IDLE_NANOSECONDS = 700000000;

struct ceilings_search {
    struct profile *profile;
    bool keep;
    struct profile_ceilings best; /* the maximum so far: other load only lowers a measurement */
    bool started;
    pthread_t thread;
    sem_t stopping;
    atomic_bool abandoned;
    struct profile_state before; /* as of the start of the measurement */
};

static bool is_interrupted(void *context)
{
    struct ceilings_search *search = context;
    struct profile_state state = profile_state(search->profile);
    return atomic_load(&search->abandoned) || state.running || state.paused ||
           state.replies != search->before.replies || state.pauses != search->before.pauses;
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

static bool wait_for_stop(struct ceilings_search *search)
{
    uint64_t until = clock_nanoseconds() + IDLE_NANOSECONDS;
    const struct timespec time = {(time_t)(until / 1000000000), (long)(until % 1000000000)};
    return sem_clockwait(&search->stopping, CLOCK_MONOTONIC, &time) == 0;
}

static void *search_main(void *argument)
{
    struct ceilings_search *search = argument;
    for (bool stopping = false; !stopping;) {
        struct profile_state before = profile_state(search->profile);
        stopping = wait_for_stop(search);
        search->before = stopping ? profile_state(search->profile) : before;
        if ((stopping || !(before.running || before.paused)) && try_measuring(search))
            break;
    }
    return NULL;
}

static void start_thread(struct ceilings_search *search)
{
    sem_init(&search->stopping, 0, 0);
    search->started =
        thread_start(&search->thread, "vitro-ceilings", search_main, search, IGNORED_ERROR);
}

static void join_thread(struct ceilings_search *search, bool needed)
{
    if (!search->started)
        return;
    atomic_store(&search->abandoned, !needed);
    sem_post(&search->stopping);
    pthread_join(search->thread, NULL);
    sem_destroy(&search->stopping);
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
        start_thread(search);
    return search;
}

static bool are_exceeded(const struct profile *profile)
{
    bool exceeded = false;
    for (enum profile_extent extent = PROFILE_LAST_REPLY; extent <= PROFILE_WHOLE_RUN; extent++) {
        struct profile_view *view = profile_view_take(profile, extent);
        exceeded |= view && view->beats_ceilings;
        profile_view_destroy(view);
    }
    return exceeded;
}

void ceilings_end(struct ceilings_search *search, bool needed)
{
    if (!search)
        return;
    join_thread(search, needed);
    if (needed && are_exceeded(search->profile)) {
        start_thread(search);
        join_thread(search, true);
    }
    struct path path;
    if (search->keep && are_exceeded(search->profile) &&
        cache_path(profile_setup(search->profile), &path, IGNORED_ERROR))
        unlink(path.text);
    free(search);
}

uint64_t ceilings_memory_bandwidth(void)
{
    struct topology *topology = topology_create(0, IGNORED_ERROR);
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
