/* Whether other load slows a run, and how: the evidence behind the advice on contention. */
#pragma once

#include "engine/profile/view.h"

/* The shares of the time for which threads were ready to run, but had no CPU. */
struct queueing {
    double mean, worst;
    size_t worst_thread;
};

struct queueing contention_queueing(const struct profile_view *view);

static inline bool is_oversubscribed(const struct profile_setup *setup)
{
    return setup->usable_cores > 0 && setup->threads > setup->usable_cores;
}

/* These three return the share of the time that was lost, or zero if the evidence is too weak: to
 * a control group's quota, to the hypervisor, and to other processes on the threads' CPUs. */
double contention_throttled(const struct profile_view *view);
double contention_stolen(const struct profile_view *view);
double contention_for_cpu(const struct profile_view *view);

/* Whether any of those three is above zero. */
bool contention_takes_cpu(const struct profile_view *view);

/* The threads had their CPUs, yet read the weights slowly while other processes were busy. */
struct slow_reading {
    double lost;            /* a share of the time; zero if the evidence is too weak */
    double rate, reference; /* in bytes a second */
    bool against_ceiling;   /* the reference is the ceiling, not a quieter part of the run */
};

struct slow_reading contention_slow_reading(const struct profile_view *view);

/* Whether the threads and the other processes need more cores than there are, on a CPU that then
 * runs two on one core. */
bool contention_shares_cores(const struct profile_view *view);
