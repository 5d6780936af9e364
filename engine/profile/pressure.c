#include "engine/profile/pressure.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>

#include "engine/base/quota.h"
#include "engine/base/system_file.h"

/* The columns of /proc/stat. */
enum {
    TICKS_IDLE = 3,
    TICKS_IO_WAIT = 4,
    TICKS_STOLEN = 7,
    TICKS_COUNT,
};

struct pressure pressure_read(const char *proc, const char *groups)
{
    struct pressure pressure = {0};
    char membership[PATH_MAX];
    snprintf(membership, sizeof membership, "%s/self/cgroup", proc);
    pressure.counts[PRESSURE_THROTTLED] = quota_throttled(membership, groups);

    uint64_t ticks[TICKS_COUNT] = {0};
    system_file_numbers(proc, "stat", "cpu ", ticks, TICKS_COUNT);
    pressure.counts[PRESSURE_STOLEN_TICKS] = ticks[TICKS_STOLEN];
    for (size_t i = 0; i < TICKS_COUNT; i++)
        pressure.counts[PRESSURE_BUSY_TICKS] +=
            i == TICKS_IDLE || i == TICKS_IO_WAIT ? 0 : ticks[i];

    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    pressure.counts[PRESSURE_MAJOR_FAULTS] = (uint64_t)usage.ru_majflt;
    system_file_numbers(proc, "vmstat", "pswpin ", &pressure.counts[PRESSURE_SWAP_INS], 1);
    return pressure;
}

struct thread_pressure pressure_read_thread(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    uint64_t running_and_queued[2] = {0};
    system_file_numbers("/proc/thread-self", "schedstat", "", running_and_queued, 2);
    struct thread_pressure pressure = {(uint64_t)usage.ru_nivcsw, running_and_queued[1], 0};
    getcpu(NULL, &pressure.node);
    return pressure;
}
