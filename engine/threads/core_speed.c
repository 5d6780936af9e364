#include "engine/threads/core_speed.h"

#include <math.h>
#include <stdlib.h>

#include "engine/base/common.h"
#include "engine/threads/team.h"

/* Intel's efficiency cores have vector units of half the width. */
static const double ATOM_SPEED = 0.5;

/* Identical cores differ a little in maximum frequency, so this ratio still counts as equal. */
static const double EQUAL_SPEED = 0.85;

/* Empty if the kind has no such property. */
static const char *kind_property(hwloc_topology_t machine, int kind, const char *name)
{
    unsigned count = 0;
    struct hwloc_info_s *properties = NULL;
    hwloc_cpukinds_get_info(machine, (unsigned)kind, NULL, NULL, &count, &properties, 0);
    for (unsigned i = 0; i < count; i++) {
        if (strcmp(properties[i].name, name) == 0)
            return properties[i].value;
    }
    return "";
}

/* The property as a fraction of its largest value over all kinds of core; 1 if this kind lacks
 * it. */
static double relative_property(hwloc_topology_t machine, int kind, const char *name)
{
    double own = strtod(kind_property(machine, kind, name), NULL), greatest = own;
    for (int other = 0; other < hwloc_cpukinds_get_nr(machine, 0); other++)
        greatest = fmax(greatest, strtod(kind_property(machine, other, name), NULL));
    return own > 0 ? own / greatest : 1;
}

/* Linux's CPU capacity reflects both microarchitecture and frequency, but on x86 it is often the
 * same for all cores. */
static double kind_speed(hwloc_topology_t machine, int kind)
{
    double capacity = relative_property(machine, kind, "LinuxCapacity");
    if (capacity < 1)
        return capacity;
    bool is_atom = strcmp(kind_property(machine, kind, "CoreType"), "IntelAtom") == 0;
    return relative_property(machine, kind, "FrequencyMaxMHz") * (is_atom ? ATOM_SPEED : 1);
}

size_t core_speed(hwloc_topology_t machine, hwloc_const_cpuset_t cpus)
{
    int kind = hwloc_cpukinds_get_by_cpuset(machine, cpus, 0);
    if (kind < 0)
        return FULL_SPEED;
    double own = kind_speed(machine, kind), fastest = own;
    for (int other = 0; other < hwloc_cpukinds_get_nr(machine, 0); other++)
        fastest = fmax(fastest, kind_speed(machine, other));
    if (own >= EQUAL_SPEED * fastest)
        return FULL_SPEED;
    return size_max((size_t)lround(own / fastest * FULL_SPEED), 1);
}
