#include "engine/base/quota.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "engine/base/common.h"
#include "engine/base/system_file.h"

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

static uint64_t number_in(const char *folder, const char *name, const char *key)
{
    uint64_t number = 0;
    system_file_numbers(folder, name, key, &number, 1);
    return number;
}

static size_t remaining(uint64_t limit, uint64_t used)
{
    return limit > used ? limit - used : 0;
}

static size_t group_headroom(const char *folder)
{
    uint64_t throttling = number_in(folder, "memory.high", "");
    size_t limit = size_min(group_memory(folder), throttling ? throttling : SIZE_MAX);
    if (limit == SIZE_MAX)
        return limit;
    uint64_t used = number_in(folder, "memory.current", ""); /* version 2 */
    uint64_t cached = number_in(folder, "memory.stat", "active_file ") +
                      number_in(folder, "memory.stat", "inactive_file ");
    if (used == 0) { /* version 1 */
        used = number_in(folder, "memory.usage_in_bytes", "");
        cached = number_in(folder, "memory.stat", "total_active_file ") +
                 number_in(folder, "memory.stat", "total_inactive_file ");
    }
    return remaining(limit, remaining(used, cached));
}

static size_t group_throttled(const char *folder)
{
    return number_in(folder, "cpu.stat", "throttled_usec ") * 1000 + /* version 2 */
           number_in(folder, "cpu.stat", "throttled_time ");         /* version 1 */
}

/* Combines `value` with a number read from each of the process's cgroups and their parents. */
static size_t fold_groups(const char *membership, const char *mount,
                          size_t (*read_value)(const char *), size_t (*combine)(size_t, size_t),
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
            value = combine(value, read_value(folder));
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

/* `key` names the line of the process's status that the limit applies to. */
static size_t rlimit_headroom(const char *proc, int resource, const char *key)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return SIZE_MAX;
    return remaining(limit.rlim_cur, number_in(proc, "self/status", key) << 10);
}

static size_t commit_headroom(const char *proc)
{
    const uint64_t strict = 2;
    if (number_in(proc, "sys/vm/overcommit_memory", "") != strict)
        return SIZE_MAX;
    uint64_t kilobytes = number_in(proc, "meminfo", "Committed_AS:") +
                         number_in(proc, "sys/vm/admin_reserve_kbytes", "") +
                         number_in(proc, "sys/vm/user_reserve_kbytes", "");
    return remaining(number_in(proc, "meminfo", "CommitLimit:"), kilobytes) << 10;
}

struct headroom quota_headroom_at(const char *proc, const char *mount)
{
    char membership[PATH_MAX];
    snprintf(membership, sizeof membership, "%s/self/cgroup", proc);
    size_t available = number_in(proc, "meminfo", "MemAvailable:") << 10;
    return (struct headroom){
        .resident = fold_groups(membership, mount, group_headroom, size_min,
                                available ? available : quota_memory(membership, mount)),
        .reservable = size_min(commit_headroom(proc),
                               size_min(rlimit_headroom(proc, RLIMIT_AS, "VmSize:"),
                                        rlimit_headroom(proc, RLIMIT_DATA, "VmData:"))),
    };
}

size_t quota_throttled(const char *membership, const char *mount)
{
    return fold_groups(membership, mount, group_throttled, size_max, 0);
}
