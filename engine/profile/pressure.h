/* System statistics that explain a slow run: throttling, steal time, paging and queueing. Each
 * count only grows, and is zero where the system does not keep it. */
#pragma once

#include <stdint.h>

enum pressure_kind {
    PRESSURE_THROTTLED,    /* nanoseconds for which a control group's quota stopped it */
    PRESSURE_STOLEN_TICKS, /* ticks that a hypervisor gave to other machines */
    PRESSURE_BUSY_TICKS,   /* ticks in which a CPU had work, stolen ones included */
    PRESSURE_MAJOR_FAULTS, /* page faults that waited for the disk */
    PRESSURE_SWAP_INS,     /* pages that the whole machine read back from swap */
    PRESSURE_COUNT,
};

struct pressure {
    uint64_t counts[PRESSURE_COUNT];
};

/* `proc` and `groups` are where procfs and the control groups are mounted. */
struct pressure pressure_read(const char *proc, const char *groups);

/* Of the calling thread. */
struct thread_pressure {
    uint64_t preemptions;
    uint64_t queued; /* nanoseconds ready to run, with no CPU free */
    unsigned node;   /* the NUMA node that it runs on */
};

struct thread_pressure pressure_read_thread(void);
