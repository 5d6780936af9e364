/* System statistics that explain a slow run: throttling, steal time, paging and queueing. Each
 * count only grows, and is zero where the system does not keep it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum pressure_kind {
    PRESSURE_THROTTLED,    /* nanoseconds for which a control group's quota stopped it */
    PRESSURE_STOLEN_TICKS, /* ticks that a hypervisor gave to other machines */
    PRESSURE_BUSY_TICKS,   /* ticks in which a CPU had work, stolen ones included */
    PRESSURE_MAJOR_FAULTS, /* page faults that waited for the disk */
    PRESSURE_SWAP_INS,     /* pages that the whole machine read back from swap */
    PRESSURE_OWN_CPU,      /* nanoseconds of CPU time that this process used */
    PRESSURE_CLOCK,        /* nanoseconds */
    PRESSURE_COUNT,
};

struct pressure {
    uint64_t counts[PRESSURE_COUNT];
};

/* `proc` and `groups` are where procfs and the control groups are mounted. */
struct pressure pressure_read(const char *proc, const char *groups);

/* The growth of each count; zero for one that fell. */
struct pressure pressure_since(const struct pressure *before, const struct pressure *now);

/* The mean number of CPUs that other processes kept busy, given a result of pressure_since. */
double pressure_other_cpus(const struct pressure *growth);

/* Whether other processes kept more CPUs busy than the error of the kernel's ticks explains, which
 * grows with this process's `threads`. */
bool pressure_others_are_busy(double other_cpus, uint64_t threads);

/* The calling thread's scheduler statistics. */
struct thread_pressure {
    uint64_t preemptions;
    uint64_t queued; /* nanoseconds ready to run, with no CPU free */
    unsigned node;   /* the NUMA node that it runs on */
};

struct thread_pressure pressure_read_thread(void);
