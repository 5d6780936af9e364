#include "engine/bench/cpu_wait.h"

#include <dirent.h>
#include <math.h>
#include <stdio.h>

#include "engine/base/clock.h"
#include "engine/base/quota.h"
#include "engine/base/system_file.h"
#include "engine/profile/view.h"

/* A thread that is runnable for less of the time, such as one that only reads events, is
 * ignored. */
static const double LEAST_BUSY_SHARE = 0.25;

void cpu_wait_read(struct cpu_wait *counts)
{
    counts->pressure = pressure_read("/proc", QUOTA_MOUNT);
    counts->clock = clock_nanoseconds();
    counts->thread_count = 0;
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks)
        return;
    for (const struct dirent *task;
         counts->thread_count < CPU_WAIT_THREADS_MAX && (task = readdir(tasks));) {
        if (task->d_name[0] == '.')
            continue;
        char folder[64];
        snprintf(folder, sizeof folder, "/proc/self/task/%.20s", task->d_name);
        uint64_t times[2] = {0};
        system_file_numbers(folder, "schedstat", "", times, 2);
        counts->threads[counts->thread_count].running = times[0];
        counts->threads[counts->thread_count++].queued = times[1];
    }
    closedir(tasks);
}

static double growth(uint64_t before, uint64_t after)
{
    return after > before ? (double)(after - before) : 0;
}

double cpu_wait_since(const struct cpu_wait *before, bool crowded)
{
    struct cpu_wait now;
    cpu_wait_read(&now);
    double elapsed = growth(before->clock, now.clock), worst = 0;
    for (size_t i = 0; !crowded && i < now.thread_count && i < before->thread_count; i++) {
        double running = growth(before->threads[i].running, now.threads[i].running);
        double queued = growth(before->threads[i].queued, now.threads[i].queued);
        if (running + queued >= elapsed * LEAST_BUSY_SHARE)
            worst = fmax(worst, queued);
    }
    const uint64_t *from = before->pressure.counts, *to = now.pressure.counts;
    double steal = ratio(growth(from[PRESSURE_STOLEN_TICKS], to[PRESSURE_STOLEN_TICKS]),
                         growth(from[PRESSURE_BUSY_TICKS], to[PRESSURE_BUSY_TICKS]));
    return fmin(ratio(worst, elapsed) + steal, 1);
}
