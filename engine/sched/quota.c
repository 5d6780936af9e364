#include "engine/sched/quota.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/base/common.h"

/* Reads up to two numbers. "max", -1 and a missing file, which all mean no limit, give none. */
static void read_numbers(const char *folder, const char *name, long numbers[2])
{
    char path[2 * PATH_MAX];
    char line[64];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    if (fgets(line, sizeof line, file)) {
        char *rest;
        numbers[0] = strtol(line, &rest, 10);
        numbers[1] = strtol(rest, NULL, 10);
    }
    fclose(file);
}

static size_t group_cores(const char *folder)
{
    long limit[3] = {0};
    read_numbers(folder, "cpu.max", limit);          /* version 2 */
    read_numbers(folder, "cpu.cfs_quota_us", limit); /* version 1 */
    read_numbers(folder, "cpu.cfs_period_us", limit + 1);
    if (limit[0] <= 0 || limit[1] <= 0)
        return SIZE_MAX;
    return size_divide_up((size_t)limit[0], (size_t)limit[1]);
}

static size_t group_memory(const char *folder)
{
    long limit[2] = {0};
    read_numbers(folder, "memory.max", limit);            /* version 2 */
    read_numbers(folder, "memory.limit_in_bytes", limit); /* version 1 */
    return limit[0] > 0 ? (size_t)limit[0] : SIZE_MAX;
}

static size_t tightest(const char *membership, const char *mount, size_t (*limit_of)(const char *))
{
    size_t limit = SIZE_MAX;
    FILE *file = fopen(membership, "re");
    if (!file)
        return limit;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) { /* ID:CONTROLLERS:/GROUP */
        line[strcspn(line, "\n")] = '\0';
        char *group = line;
        strsep(&group, ":");
        const char *controllers = strsep(&group, ":");
        if (!group)
            continue;
        for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
            *end = '\0';
            char folder[PATH_MAX];
            snprintf(folder, sizeof folder, "%s/%s%s", mount, controllers, group);
            limit = size_min(limit, limit_of(folder));
        }
    }
    fclose(file);
    return limit;
}

size_t quota_cores(const char *membership, const char *mount)
{
    return tightest(membership, mount, group_cores);
}

size_t quota_memory(const char *membership, const char *mount)
{
    size_t installed = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    return size_min(installed, tightest(membership, mount, group_memory));
}
