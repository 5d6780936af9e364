/* The share of the machine that a container or a service manager grants this process: the tightest
 * limit of its control groups and their parents. */
#pragma once

#include <stddef.h>

#define QUOTA_MEMBERSHIP "/proc/self/cgroup"
#define QUOTA_MOUNT "/sys/fs/cgroup"

/* In whole cores, rounded up; SIZE_MAX if there is no limit. */
size_t quota_cores(const char *membership, const char *mount);

/* In bytes; the machine's memory if that is less. */
size_t quota_memory(const char *membership, const char *mount);

/* The nanoseconds for which a quota has stopped the group, added over its CPUs. */
size_t quota_throttled(const char *membership, const char *mount);
