#include "app/report/ceilings.h"

#include <inttypes.h>
#include <semaphore.h>
#include <stdlib.h>
#include <xxhash.h>

#include "app/hub/paths.h"
#include "app/report/fields.h"
#include "engine/base/clock.h"
#include "engine/format/json_file.h"
#include "engine/format/staged_file.h"
#include "engine/measure/ceilings.h"
#include "engine/measure/setup.h"
#include "engine/profile/snapshot.h"
#include "engine/sched/thread.h"
#include "engine/sched/topology.h"

enum {
    CACHE_VERSION = 1, /* changes with the probes */
};

static const uint64_t IDLE_NANOSECONDS = 700000000;

struct ceilings_search {
    struct profile *profile;
    bool keep;
    pthread_t thread;
    sem_t ending;
    atomic_bool abandoned;
    uint64_t replies; /* that had begun when the measuring did */
};

/* Machines that share a home, and versions, each have files of their own. */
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

static bool load(const struct profile_setup *setup, struct profile_ceilings *ceilings)
{
    struct error ignored;
    struct path path;
    struct json_file file = {0};
    *ceilings = (struct profile_ceilings){0};
    bool read = cache_path(setup, &path, &ignored) &&
                json_file_open_path(&file, path.text, &ignored) &&
                fields_read(file.root, ceilings_fields, ceilings, &ignored);
    json_file_close(&file);
    return read && ceilings->memory_bytes && ceilings->cache_bytes &&
           ceilings->integer_operations && ceilings->float_operations;
}

static void store(const struct profile_setup *setup, const struct profile_ceilings *ceilings)
{
    struct error ignored;
    struct path path;
    json_t *root =
        fields_add(json_pack("{ss si}", "format", "vitro-ceilings", "version", CACHE_VERSION),
                   ceilings_fields, ceilings);
    char *text = json_dumps(root, JSON_INDENT(2));
    struct staged_file *file = NULL;
    if (text && cache_path(setup, &path, &ignored) && path_make_parents(path.text, &ignored))
        file = staged_file_open(path.text, strlen(text), &ignored);
    if (file && staged_file_write(file, 0, text, strlen(text), &ignored))
        staged_file_commit(file, &ignored);
    staged_file_close(file);
    free(text);
    json_decref(root);
}

static bool is_interrupted(void *context)
{
    struct ceilings_search *search = context;
    struct profile_state state = profile_state(search->profile);
    return atomic_load(&search->abandoned) || state.running || state.replies != search->replies;
}

/* False if it should be tried again later. */
static bool try_measuring(struct ceilings_search *search)
{
    const struct profile_setup *setup = profile_setup(search->profile);
    struct profile_ceilings ceilings;
    enum ceilings_outcome outcome =
        is_interrupted(search) ? CEILINGS_STOPPED
                               : ceilings_measure(setup, is_interrupted, search, &ceilings);
    if (outcome == CEILINGS_MEASURED || outcome == CEILINGS_DISTURBED)
        profile_set_ceilings(search->profile, ceilings);
    if (outcome == CEILINGS_MEASURED && search->keep)
        store(setup, &ceilings);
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

struct ceilings_search *ceilings_begin(struct profile *profile, bool keep)
{
    struct profile_ceilings ceilings;
    if (ceilings_threads(profile_setup(profile)) == 0)
        return NULL;
    if (load(profile_setup(profile), &ceilings)) {
        profile_set_ceilings(profile, ceilings);
        return NULL;
    }
    struct ceilings_search *search = malloc(sizeof *search);
    if (!search)
        return NULL;
    *search = (struct ceilings_search){.profile = profile, .keep = keep};
    sem_init(&search->ending, 0, 0);
    struct error ignored;
    if (thread_start(&search->thread, "vitro-ceilings", search_main, search, &ignored))
        return search;
    free(search);
    return NULL;
}

void ceilings_end(struct ceilings_search *search, bool needed)
{
    if (!search)
        return;
    atomic_store(&search->abandoned, !needed);
    sem_post(&search->ending);
    pthread_join(search->thread, NULL);
    sem_destroy(&search->ending);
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
    bool known = load(&setup, &ceilings) ||
                 ceilings_measure(&setup, NULL, NULL, &ceilings) != CEILINGS_UNKNOWN;
    return known ? ceilings.memory_bytes : 0;
}
