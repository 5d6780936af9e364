/* How fast each kind of core is, on a CPU with performance and efficiency cores. */
#pragma once

#include <hwloc.h>

/* Of the core that has these hardware threads, from 1 to FULL_SPEED. It is FULL_SPEED unless the
 * system says that another core is clearly faster. */
size_t core_speed(hwloc_topology_t machine, hwloc_const_cpuset_t cpus);
