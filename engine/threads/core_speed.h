/* How fast each kind of core is, on a CPU with performance and efficiency cores. */
#pragma once

#include <hwloc.h>

/* The relative speed of the core that has these hardware threads, from 1 to FULL_SPEED. It is
 * FULL_SPEED unless the system reports a clearly faster core. */
size_t core_speed(hwloc_topology_t machine, hwloc_const_cpuset_t cpus);
