/* The CPU and memory limits that a container or a service manager sets for this process: the
 * tightest of its cgroups and their parents. */
#pragma once

#include <stddef.h>

#define QUOTA_MEMBERSHIP "/proc/self/cgroup"
#define QUOTA_MOUNT "/sys/fs/cgroup"

/* The CPU quota in whole cores, rounded up; SIZE_MAX if there is none. */
size_t quota_cores(const char *membership, const char *mount);

/* The memory limit in bytes, or the machine's memory if that is less. */
size_t quota_memory(const char *membership, const char *mount);

/* The bytes that the process can still allocate. */
struct headroom {
    /* Without swapping: the least of MemAvailable and what the control groups leave. Cached files
     * count as free. */
    size_t resident;
    /* In new private mappings, touched or not: what RLIMIT_AS, RLIMIT_DATA and strict overcommit
     * leave. SIZE_MAX if none of them applies. */
    size_t reservable;
};

/* `proc` is where procfs is mounted. */
struct headroom quota_headroom_at(const char *proc, const char *mount);

static inline struct headroom quota_headroom(void)
{
    return quota_headroom_at("/proc", QUOTA_MOUNT);
}

/* The nanoseconds for which the cgroup has been throttled, summed over its CPUs. */
size_t quota_throttled(const char *membership, const char *mount);
