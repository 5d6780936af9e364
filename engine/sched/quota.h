/* The share of the CPUs that a container or a service manager grants this process. */
#pragma once

#include <stddef.h>

/* The tightest CPU quota of the process's control groups and their parents, in whole cores rounded
 * up, or SIZE_MAX. `membership` is /proc/self/cgroup, and `mount` is /sys/fs/cgroup. */
size_t quota_cores(const char *membership, const char *mount);
