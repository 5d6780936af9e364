#include "engine/threads/topology.h"

#include <errno.h>
#include <hwloc.h>
#include <stdlib.h>

#include "engine/base/common.h"
#include "engine/base/quota.h"
#include "engine/threads/core_speed.h"

/* Slower cores get no worker by default: a dispatch with one item per worker lasts as long as its
 * slowest worker. */
static const size_t USEFUL_SPEED_MIN = FULL_SPEED / 4 + 1;

/* A hardware thread, with the keys that order the threads for assignment to workers. */
struct hardware_thread {
    hwloc_obj_t unit, core;
    size_t sibling; /* its index in its core */
    size_t speed;
    size_t rank; /* among its node's threads of the same sibling index and speed */
    unsigned node;
};

struct topology {
    hwloc_topology_t machine; /* restricted to the affinity mask */
    size_t machine_nodes;
    size_t cores, usable_cores;
    bool shared;                     /* with other processes, so no thread is pinned */
    struct hardware_thread *threads; /* in the order in which they get workers */
    size_t thread_count;
    enum pinning pinning;
};

static bool load_machine(struct topology *topology)
{
    hwloc_topology_t machine = topology->machine;
    /* Without the flag, hwloc would visit every CPU to run CPUID there. */
    hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    if (hwloc_topology_load(machine) != 0)
        return false;
    topology->machine_nodes =
        (size_t)hwloc_bitmap_weight(hwloc_topology_get_complete_nodeset(machine));
    hwloc_cpuset_t mask = hwloc_bitmap_alloc();
    bool loaded = mask && hwloc_get_cpubind(machine, mask, HWLOC_CPUBIND_THREAD) == 0 &&
                  hwloc_topology_restrict(machine, mask, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS) == 0;
    hwloc_bitmap_free(mask);
    return loaded;
}

static int compare_sizes(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

static int compare_threads(const void *first, const void *second)
{
    const struct hardware_thread *a = first, *b = second;
    if (a->sibling != b->sibling)
        return compare_sizes(a->sibling, b->sibling);
    if (a->speed != b->speed)
        return compare_sizes(b->speed, a->speed);
    return a->rank != b->rank ? compare_sizes(a->rank, b->rank) : compare_sizes(a->node, b->node);
}

/* If the system reports no cores, each hardware thread counts as one. */
static bool list_threads(struct topology *topology)
{
    hwloc_topology_t machine = topology->machine;
    topology->thread_count =
        hwloc_get_nbobjs_by_depth(machine, hwloc_topology_get_depth(machine) - 1);
    struct hardware_thread *all = topology->threads = calloc(topology->thread_count, sizeof *all);
    if (!all)
        return false;
    for (unsigned i = 0; i < topology->thread_count; i++) {
        hwloc_obj_t unit = hwloc_get_obj_by_type(machine, HWLOC_OBJ_PU, i);
        hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_CORE, unit);
        all[i] = (struct hardware_thread){unit, core ? core : unit, core ? unit->sibling_rank : 0,
                                          core_speed(machine, unit->cpuset),
                                          .node = (unsigned)hwloc_bitmap_first(unit->nodeset)};
        for (const struct hardware_thread *other = all; other < &all[i]; other++)
            all[i].rank += other->node == all[i].node && other->sibling == all[i].sibling &&
                           other->speed == all[i].speed;
        topology->cores += all[i].sibling == 0;
    }
    qsort(all, topology->thread_count, sizeof *all, compare_threads);
    return true;
}

struct topology *topology_create(size_t core_limit, struct error *error)
{
    struct topology *topology = calloc(1, sizeof *topology);
    if (!topology || hwloc_topology_init(&topology->machine) != 0 || !load_machine(topology) ||
        !list_threads(topology)) {
        error_set(error, "cannot read the CPU topology: %s", strerror(errno));
        topology_destroy(topology);
        return NULL;
    }
    topology->shared = core_limit > 0 && core_limit < topology->cores;
    topology->usable_cores = size_min(topology->shared ? core_limit : topology->cores,
                                      quota_cores(QUOTA_MEMBERSHIP, QUOTA_MOUNT));
    return topology;
}

void topology_destroy(struct topology *topology)
{
    if (!topology)
        return;
    if (topology->machine)
        hwloc_topology_destroy(topology->machine);
    free(topology->threads);
    free(topology);
}

size_t topology_usable_cores(const struct topology *topology)
{
    return topology->usable_cores;
}

size_t topology_default_workers(const struct topology *topology)
{
    size_t workers = topology->usable_cores;
    while (topology->threads[workers - 1].speed < USEFUL_SPEED_MIN && workers > 1)
        workers--;
    return workers;
}

size_t topology_max_workers(const struct topology *topology)
{
    return topology->usable_cores == topology->cores ? topology->thread_count
                                                     : topology->usable_cores;
}

void topology_append_mask(const struct topology *topology, struct buffer *out)
{
    char *list = NULL;
    if (hwloc_bitmap_list_asprintf(&list, hwloc_topology_get_topology_cpuset(topology->machine)) <
        0)
        out->failed = true;
    else
        buffer_append_text(out, list);
    free(list);
}

struct topology_sizes topology_sizes(const struct topology *topology)
{
    static const hwloc_obj_type_t levels[] = {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE,
                                              HWLOC_OBJ_L3CACHE};
    hwloc_topology_t machine = topology->machine;
    struct topology_sizes sizes = {
        .memory_nodes = (size_t)hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_NUMANODE),
        .machine_nodes = topology->machine_nodes};
    for (size_t level = 0; level < COUNT_OF(levels); level++) {
        hwloc_obj_t cache = hwloc_get_obj_by_type(machine, levels[level], 0);
        for (; cache; cache = cache->next_cousin)
            sizes.cache_bytes[level] += cache->attr->cache.size;
    }
    return sizes;
}

bool topology_is_within_one_node(const struct topology *topology)
{
    return topology->machine_nodes > 1 &&
           hwloc_get_nbobjs_by_type(topology->machine, HWLOC_OBJ_NUMANODE) == 1;
}

const char *topology_cpu_name(const struct topology *topology)
{
    hwloc_obj_t package = hwloc_get_obj_by_type(topology->machine, HWLOC_OBJ_PACKAGE, 0);
    const char *name = package ? hwloc_obj_get_info_by_name(package, "CPUModel") : NULL;
    return name ? name : "";
}

static bool is_in_team(const struct hardware_thread *thread, const struct team *team)
{
    return thread->node == team->node && thread->speed == team->speed;
}

struct teams topology_teams(const struct topology *topology, size_t workers)
{
    const struct teams one = {1, {{workers, FULL_SPEED, topology->threads[0].node}}};
    if (topology->shared || workers > topology->thread_count)
        return one;
    struct teams teams = {0};
    for (size_t i = 0; i < workers; i++) {
        const struct hardware_thread *thread = &topology->threads[i];
        size_t index = 0;
        while (index < teams.count && !is_in_team(thread, &teams.team[index]))
            index++;
        if (index == TEAMS_MAX)
            return one;
        if (index == teams.count)
            teams.team[teams.count++] = (struct team){0, thread->speed, thread->node};
        teams.team[index].workers++;
    }
    return teams;
}

void topology_set_pinning(struct topology *topology, enum pinning pinning)
{
    topology->pinning = pinning;
}

bool topology_pins(const struct topology *topology, size_t workers)
{
    if (topology->shared || topology->pinning == PIN_NEVER || workers > topology->thread_count)
        return false;
    return topology->pinning == PIN_ALWAYS || workers == topology->cores ||
           workers == topology->thread_count;
}

/* Adds the hardware threads that the worker may run on; none if it is left unbound. */
static void find_cpus(const struct topology *topology, const struct teams *teams, size_t worker,
                      hwloc_cpuset_t cpus)
{
    const struct team *team = &teams->team[team_of_worker(teams, worker)];
    size_t workers = teams_workers(teams), place = worker;
    for (const struct team *earlier = teams->team; earlier < team; earlier++)
        place -= earlier->workers;
    bool by_core = workers <= topology->cores, pinned = topology_pins(topology, workers);
    for (size_t i = 0, member = 0; i < topology->thread_count; i++) {
        const struct hardware_thread *thread = &topology->threads[i];
        if (teams->count > 1 && !is_in_team(thread, team))
            continue;
        if (pinned ? member++ == place : teams->count > 1)
            hwloc_bitmap_or(cpus, cpus, by_core ? thread->core->cpuset : thread->unit->cpuset);
    }
}

static hwloc_const_nodeset_t nodes_of(const struct topology *topology)
{
    return hwloc_topology_get_topology_nodeset(topology->machine);
}

/* Here and below, a failure to bind only costs speed, so it is ignored. */
void topology_bind_thread(const struct topology *topology, const struct teams *teams, size_t worker)
{
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    if (cpus)
        find_cpus(topology, teams, worker, cpus);
    if (cpus && !hwloc_bitmap_iszero(cpus))
        hwloc_set_cpubind(topology->machine, cpus, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_free(cpus);
    if (hwloc_bitmap_weight(nodes_of(topology)) > 1)
        hwloc_set_membind(topology->machine, nodes_of(topology), HWLOC_MEMBIND_INTERLEAVE,
                          HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET);
}

void topology_unbind_thread(const struct topology *topology)
{
    hwloc_set_cpubind(topology->machine, hwloc_topology_get_topology_cpuset(topology->machine),
                      HWLOC_CPUBIND_THREAD);
}

void topology_bind_memory(const struct topology *topology, void *start, size_t size, unsigned node)
{
    hwloc_obj_t memory = hwloc_get_numanode_obj_by_os_index(topology->machine, node);
    if (memory)
        hwloc_set_area_membind(topology->machine, start, size, memory->nodeset, HWLOC_MEMBIND_BIND,
                               HWLOC_MEMBIND_BYNODESET);
}

/* Interleaving over one node puts pages there while it has room. */
void topology_spread_memory(const struct topology *topology, void *start, size_t size)
{
    if (topology->machine_nodes > 1)
        hwloc_set_area_membind(topology->machine, start, size, nodes_of(topology),
                               HWLOC_MEMBIND_INTERLEAVE, HWLOC_MEMBIND_BYNODESET);
}
