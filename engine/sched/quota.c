#include "engine/sched/quota.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#include "engine/base/common.h"
#include "engine/sched/system_file.h"

static size_t group_cores(const char *folder)
{
    uint64_t limit[2] = {0};
    system_file_numbers(folder, "cpu.max", "", limit, 2);          /* version 2 */
    system_file_numbers(folder, "cpu.cfs_quota_us", "", limit, 1); /* version 1 */
    system_file_numbers(folder, "cpu.cfs_period_us", "", limit + 1, 1);
    return limit[0] && limit[1] ? size_divide_up(limit[0], limit[1]) : SIZE_MAX;
}

static size_t group_memory(const char *folder)
{
    uint64_t limit = 0;
    system_file_numbers(folder, "memory.max", "", &limit, 1);            /* version 2 */
    system_file_numbers(folder, "memory.limit_in_bytes", "", &limit, 1); /* version 1 */
    return limit ? limit : SIZE_MAX;
}

static size_t group_throttled(const char *folder)
{
    uint64_t microseconds = 0;
    uint64_t nanoseconds = 0;
    system_file_numbers(folder, "cpu.stat", "throttled_usec ", &microseconds, 1); /* version 2 */
    system_file_numbers(folder, "cpu.stat", "throttled_time ", &nanoseconds, 1);  /* version 1 */
    return microseconds * 1000 + nanoseconds;
}

/* Combines `value` with a figure of each of the process's groups and their parents. */
static size_t fold_groups(const char *membership, const char *mount,
                          size_t (*figure_of)(const char *), size_t (*combine)(size_t, size_t),
                          size_t value)
{
    char lines[SYSTEM_FILE_MAX];
    system_file_read(membership, lines);
    for (char *rest = lines; rest;) {
        char *group = strsep(&rest, "\n"); /* ID:CONTROLLERS:/GROUP */
        strsep(&group, ":");
        const char *controllers = strsep(&group, ":");
        if (!group)
            continue;
        for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
            *end = '\0';
            char folder[PATH_MAX];
            snprintf(folder, sizeof folder, "%s/%s%s", mount, controllers, group);
            value = combine(value, figure_of(folder));
        }
    }
    return value;
}

size_t quota_cores(const char *membership, const char *mount)
{
    return fold_groups(membership, mount, group_cores, size_min, SIZE_MAX);
}

size_t quota_memory(const char *membership, const char *mount)
{
    size_t installed = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    return fold_groups(membership, mount, group_memory, size_min, installed);
}

size_t quota_throttled(const char *membership, const char *mount)
{
    return fold_groups(membership, mount, group_throttled, size_max, 0);
}
