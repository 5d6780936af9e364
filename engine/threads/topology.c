#include "engine/threads/topology.h"

#include <errno.h>
#include <hwloc.h>
#include <stdlib.h>

#include "engine/base/common.h"
#include "engine/base/quota.h"

struct topology {
    hwloc_topology_t machine; /* cut down to the affinity mask */
    size_t usable_cores;
    bool shared; /* with other processes, so no thread is pinned */
};

static bool load_machine(hwloc_topology_t machine)
{
    /* Without the flag, hwloc would visit every CPU to run CPUID there. */
    hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    hwloc_cpuset_t mask = hwloc_bitmap_alloc();
    bool loaded = mask && hwloc_topology_load(machine) == 0 &&
                  hwloc_get_cpubind(machine, mask, HWLOC_CPUBIND_THREAD) == 0 &&
                  hwloc_topology_restrict(machine, mask, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS) == 0;
    hwloc_bitmap_free(mask);
    return loaded;
}

/* Where the system names no cores, this is the depth of its hardware threads. */
static int core_depth(const struct topology *topology)
{
    return hwloc_get_type_or_below_depth(topology->machine, HWLOC_OBJ_CORE);
}

struct topology *topology_create(size_t core_limit, struct error *error)
{
    struct topology *topology = calloc(1, sizeof *topology);
    if (!topology || hwloc_topology_init(&topology->machine) != 0 ||
        !load_machine(topology->machine)) {
        error_set(error, "cannot read the CPU topology: %s", strerror(errno));
        topology_destroy(topology);
        return NULL;
    }
    size_t cores = hwloc_get_nbobjs_by_depth(topology->machine, core_depth(topology));
    topology->shared = core_limit > 0 && core_limit < cores;
    topology->usable_cores =
        size_min(topology->shared ? core_limit : cores, quota_cores(QUOTA_MEMBERSHIP, QUOTA_MOUNT));
    return topology;
}

void topology_destroy(struct topology *topology)
{
    if (topology && topology->machine)
        hwloc_topology_destroy(topology->machine);
    free(topology);
}

size_t topology_usable_cores(const struct topology *topology)
{
    return topology->usable_cores;
}

struct topology_sizes topology_sizes(const struct topology *topology)
{
    static const hwloc_obj_type_t levels[] = {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE,
                                              HWLOC_OBJ_L3CACHE};
    hwloc_topology_t machine = topology->machine;
    struct topology_sizes sizes = {
        .memory_nodes = (size_t)hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_NUMANODE)};
    for (size_t level = 0; level < COUNT_OF(levels); level++) {
        hwloc_obj_t cache = hwloc_get_obj_by_type(machine, levels[level], 0);
        for (; cache; cache = cache->next_cousin)
            sizes.cache_bytes[level] += cache->attr->cache.size;
    }
    return sizes;
}

const char *topology_cpu_name(const struct topology *topology)
{
    hwloc_obj_t package = hwloc_get_obj_by_type(topology->machine, HWLOC_OBJ_PACKAGE, 0);
    const char *name = package ? hwloc_obj_get_info_by_name(package, "CPUModel") : NULL;
    return name ? name : "";
}

/* A refusal to bind costs only speed, so it is not an error. */
void topology_place(const struct topology *topology, size_t worker, size_t workers)
{
    hwloc_topology_t machine = topology->machine;
    for (int depth = core_depth(topology); depth < hwloc_topology_get_depth(machine); depth++) {
        if (!topology->shared && hwloc_get_nbobjs_by_depth(machine, depth) == workers) {
            hwloc_obj_t place = hwloc_get_obj_by_depth(machine, depth, (unsigned)worker);
            hwloc_set_cpubind(machine, place->cpuset, HWLOC_CPUBIND_THREAD);
            break;
        }
    }
    hwloc_const_nodeset_t nodes = hwloc_topology_get_topology_nodeset(machine);
    if (hwloc_bitmap_weight(nodes) > 1)
        hwloc_set_membind(machine, nodes, HWLOC_MEMBIND_INTERLEAVE,
                          HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET);
}

void topology_leave(const struct topology *topology)
{
    hwloc_set_cpubind(topology->machine, hwloc_topology_get_topology_cpuset(topology->machine),
                      HWLOC_CPUBIND_THREAD);
}
