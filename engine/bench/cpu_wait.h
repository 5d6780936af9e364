/* How much of a timed run other programs and other virtual machines kept it from its CPUs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "engine/profile/pressure.h"

/* Above this share, a machine is too busy for its timings to stand for a quiet one's. */
#define CPU_WAIT_BUSY 0.1

enum { CPU_WAIT_THREADS_MAX = 2048 };

/* The scheduler's counts at one moment. */
struct cpu_wait {
    uint64_t clock;
    struct pressure pressure;
    size_t thread_count;
    struct {
        uint64_t running, queued; /* nanoseconds */
    } threads[CPU_WAIT_THREADS_MAX];
};

void cpu_wait_read(struct cpu_wait *counts);

/* The share of the time since `before` that the worst off of the busy threads waited for a CPU,
 * plus steal time. No thread may start or end in between. If they are `crowded`, they outnumber the
 * cores and wait for each other, so only steal time counts. */
double cpu_wait_since(const struct cpu_wait *before, bool crowded);
