#include "engine/profile/pressure.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "engine/base/clock.h"
#include "engine/base/quota.h"
#include "engine/base/system_file.h"

/* The columns of /proc/stat. */
enum {
    TICKS_IDLE = 3,
    TICKS_IO_WAIT = 4,
    TICKS_STOLEN = 7,
    TICKS_COUNT,
};

static const double LEAST_OTHER_CPUS = 0.5;
static const double TICK_ERROR = 0.02; /* of a busy CPU's time */

static uint64_t nanoseconds_of(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_usec * 1000;
}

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
    pressure.counts[PRESSURE_OWN_CPU] =
        nanoseconds_of(usage.ru_utime) + nanoseconds_of(usage.ru_stime);
    pressure.counts[PRESSURE_CLOCK] = clock_nanoseconds();
    system_file_numbers(proc, "vmstat", "pswpin ", &pressure.counts[PRESSURE_SWAP_INS], 1);
    return pressure;
}

struct pressure pressure_since(const struct pressure *before, const struct pressure *now)
{
    struct pressure growth = {0};
    for (enum pressure_kind kind = 0; kind < PRESSURE_COUNT; kind++) {
        if (now->counts[kind] > before->counts[kind])
            growth.counts[kind] = now->counts[kind] - before->counts[kind];
    }
    return growth;
}

double pressure_other_cpus(const struct pressure *growth)
{
    const uint64_t *counts = growth->counts;
    double ticks = (double)counts[PRESSURE_BUSY_TICKS] - (double)counts[PRESSURE_STOLEN_TICKS];
    double others = ticks * 1e9 / (double)sysconf(_SC_CLK_TCK) - (double)counts[PRESSURE_OWN_CPU];
    return counts[PRESSURE_CLOCK] ? fmax(others, 0) / (double)counts[PRESSURE_CLOCK] : 0;
}

bool pressure_others_are_busy(double other_cpus, uint64_t threads)
{
    return other_cpus >= LEAST_OTHER_CPUS + TICK_ERROR * (double)threads;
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
