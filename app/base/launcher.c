#include "app/base/launcher.h"

#include <hwloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/base/paths.h"
#include "engine/base/quota.h"

#define DIGITS "0123456789"

enum { MAX_DIGITS = 9 };

/* Open MPI, MVAPICH, Cray PALS, MPICH's and Intel's Hydra, and any other PMIx launcher. */
static const struct launcher_variables {
    const char *rank, *size, *local_rank, *local_size;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK",
     "MV2_COMM_WORLD_LOCAL_SIZE"},
    {"PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
    {"PMIX_RANK", "PMIX_SIZE", "PMIX_LOCAL_RANK", "PMIX_LOCAL_SIZE"},
};

/* Leaves `number` alone unless the variable holds one. */
static bool read_number(const char *variable, size_t *number)
{
    const char *value = env_get(variable);
    if (!value || value[strspn(value, DIGITS)] != '\0' || strlen(value) > MAX_DIGITS)
        return false;
    *number = strtoul(value, NULL, 10);
    return true;
}

/* "4(x2),3" is four tasks on each of two nodes, and three on the next. */
static size_t tasks_on_node(const char *list, size_t node)
{
    while (list) {
        char *rest;
        size_t tasks = strtoul(list, &rest, 10);
        size_t nodes = strncmp(rest, "(x", 2) == 0 ? strtoul(rest + 2, NULL, 10) : 1;
        if (node < nodes)
            return tasks;
        node -= nodes;
        rest = strchr(rest, ',');
        list = rest ? rest + 1 : NULL;
    }
    return 0;
}

/* Slurm also gives a rank to a batch script and to an interactive shell, which run alone. */
static bool read_slurm(struct launch *launch)
{
    size_t node = 0;
    read_number("SLURM_NODEID", &node);
    read_number("SLURM_LOCALID", &launch->local_rank);
    launch->local_size = tasks_on_node(env_get("SLURM_STEP_TASKS_PER_NODE"), node);
    return read_number("SLURM_STEP_NUM_TASKS", &launch->size) && launch->size > 1 &&
           read_number("SLURM_PROCID", &launch->rank);
}

/* An mpirun inside a Slurm job takes precedence. srun sets PMI's rank, but no local rank. */
struct launch launcher_read(void)
{
    struct launch slurm = {.launched = true};
    bool in_step = read_slurm(&slurm);
    struct launch launch = in_step ? slurm : (struct launch){.size = 1};
    for (const struct launcher_variables *names = launchers;
         names < launchers + COUNT_OF(launchers); names++) {
        struct launch own = {.launched = true};
        if (!read_number(names->rank, &own.rank))
            continue;
        read_number(names->size, &own.size);
        bool knows_host = read_number(names->local_rank, &own.local_rank) &&
                          read_number(names->local_size, &own.local_size);
        if (knows_host || !in_step || own.rank != slurm.rank)
            launch = own;
        break;
    }
    if (launch.rank >= launch.size)
        launch.size = 0;
    if (launch.local_rank >= launch.local_size) {
        launch.local_rank = 0;
        launch.local_size = 1;
    }
    return launch;
}

void launcher_number_path(struct buffer *out, const char *path, char separator, size_t number)
{
    const char *extension = strrchr(basename(path), '.');
    size_t stem = extension ? (size_t)(extension - path) : strlen(path);
    buffer_printf(out, "%.*s%c%zu%s", (int)stem, path, separator, number, path + stem);
}

void launcher_append_path(struct buffer *out, const char *path)
{
    struct launch launch = launcher_read();
    if (launch.launched)
        launcher_number_path(out, path, '.', launch.rank);
    else
        buffer_append_text(out, path);
}

/* A launcher that binds ranks to cores or sockets has divided the host already. It does not say
 * which ranks have the same socket, so they are taken to be spread evenly. */
struct core_share launcher_divide(struct launch launch, size_t own, size_t host)
{
    if (own < host) {
        size_t sharers = size_divide_up(launch.local_size, host / own);
        return (struct core_share){0, size_max(own / sharers, 1), sharers == 1};
    }
    size_t first = launch.local_rank * own / launch.local_size;
    size_t end = (launch.local_rank + 1) * own / launch.local_size;
    return (struct core_share){first, size_max(end - first, 1), true};
}

/* The cores that `mask` touches. Those of `share` are added to `chosen`. */
static size_t visit_cores(hwloc_topology_t machine, hwloc_const_cpuset_t mask,
                          struct core_share share, hwloc_cpuset_t chosen)
{
    int depth = hwloc_get_type_or_below_depth(machine, HWLOC_OBJ_CORE);
    size_t count = 0;
    for (hwloc_obj_t core = NULL;
         (core = hwloc_get_next_obj_covering_cpuset_by_depth(machine, mask, depth, core));
         count++) {
        if (count >= share.first && count < share.first + share.count)
            hwloc_bitmap_or(chosen, chosen, core->cpuset);
    }
    return count;
}

static size_t count_cores(hwloc_topology_t machine, hwloc_const_cpuset_t mask)
{
    return visit_cores(machine, mask, (struct core_share){0}, NULL);
}

/* The parent is the launcher, whose own mask is what it divided among the ranks. */
static size_t bind_to_share(hwloc_topology_t machine, struct launch launch)
{
    hwloc_cpuset_t own = hwloc_bitmap_alloc();
    hwloc_cpuset_t host = hwloc_bitmap_alloc();
    hwloc_cpuset_t chosen = hwloc_bitmap_alloc();
    struct core_share share = {0};
    if (own && host && chosen && hwloc_get_cpubind(machine, own, HWLOC_CPUBIND_THREAD) == 0) {
        hwloc_get_proc_cpubind(machine, getppid(), host, HWLOC_CPUBIND_PROCESS);
        share = launcher_divide(launch, size_max(count_cores(machine, own), 1),
                                count_cores(machine, host));
    }
    if (share.placed) {
        visit_cores(machine, own, share, chosen);
        hwloc_bitmap_and(chosen, chosen, own);
        hwloc_set_cpubind(machine, chosen, HWLOC_CPUBIND_THREAD);
    }
    hwloc_bitmap_free(own);
    hwloc_bitmap_free(host);
    hwloc_bitmap_free(chosen);
    return share.count;
}

/* Failing to divide the host costs only speed, so it is not an error. */
size_t launcher_take_cores(void)
{
    static size_t cores; /* the mask is the process's, and must not be divided twice */
    struct launch launch = launcher_read();
    hwloc_topology_t machine;
    if (cores > 0 || launch.local_size == 1 || hwloc_topology_init(&machine) != 0)
        return cores;
    hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    size_t quota = size_max(quota_cores(QUOTA_MEMBERSHIP, QUOTA_MOUNT) / launch.local_size, 1);
    if (hwloc_topology_load(machine) == 0)
        cores = size_min(bind_to_share(machine, launch), quota);
    hwloc_topology_destroy(machine);
    return cores;
}
