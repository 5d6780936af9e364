/* The cores and memory nodes that this process may use, and where each worker belongs. */
#pragma once

#include <stddef.h>

#include "engine/base/error.h"

struct topology;

/* Describes the calling thread's affinity mask. A `core_limit` that is not zero, and less than its
 * cores, says that other processes have the rest of them. */
struct topology *topology_create(size_t core_limit, struct error *error);
void topology_destroy(struct topology *topology);

/* The least of the physical cores in the mask, the limit and the control group's quota. */
size_t topology_usable_cores(const struct topology *topology);

struct topology_sizes {
    size_t cache_bytes[3]; /* of each level's data caches together */
    size_t memory_nodes;
};

struct topology_sizes topology_sizes(const struct topology *topology);

/* Empty if the system does not say. It lives as long as the topology. */
const char *topology_cpu_name(const struct topology *topology);

/* Settles the calling thread as one of `workers`. It is pinned only when the workers fill the mask;
 * fewer are left to the scheduler, which knows what else runs. Since any worker may take any item,
 * the pages that it touches first are spread over the mask's memory nodes. */
void topology_place(const struct topology *topology, size_t worker, size_t workers);

/* Gives the calling thread the whole mask again. */
void topology_leave(const struct topology *topology);
