/* Makes hwloc describe an imaginary machine to the topologies that are created afterwards. */
#pragma once

#include <hwloc.h>
#include <stdbool.h>
#include <stdlib.h>

#include "tests/support/scratch.h"

struct synthetic_kind {
    const char *cpus;             /* such as "0-7"; null ends a list of kinds */
    const char *properties[2][2]; /* names and values, as hwloc's cpukinds have them */
};

static inline bool synthetic_add_kind(hwloc_topology_t machine, const struct synthetic_kind *kind)
{
    struct hwloc_info_s properties[2];
    unsigned count = 0;
    for (; count < 2 && kind->properties[count][0]; count++)
        properties[count] = (struct hwloc_info_s){(char *)kind->properties[count][0],
                                                  (char *)kind->properties[count][1]};
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    bool added = cpus && hwloc_bitmap_list_sscanf(cpus, kind->cpus) == 0 &&
                 hwloc_cpukinds_register(machine, cpus, -1, count, properties, 0) == 0;
    hwloc_bitmap_free(cpus);
    return added;
}

/* The description is in hwloc's synthetic syntax, such as "numa:2 core:4 pu:2". `kinds` may be
 * null. */
static inline bool synthetic_machine_use(const char *description,
                                         const struct synthetic_kind *kinds)
{
    const char *path = scratch_path("machine.xml");
    hwloc_topology_t machine;
    if (hwloc_topology_init(&machine) != 0)
        return false;
    bool made = hwloc_topology_set_synthetic(machine, description) == 0 &&
                hwloc_topology_load(machine) == 0;
    for (; made && kinds && kinds->cpus; kinds++)
        made = synthetic_add_kind(machine, kinds);
    made = made && hwloc_topology_export_xml(machine, path, 0) == 0;
    hwloc_topology_destroy(machine);
    return made && setenv("HWLOC_XMLFILE", path, 1) == 0;
}

static inline void synthetic_machine_leave(void)
{
    unsetenv("HWLOC_XMLFILE");
}
