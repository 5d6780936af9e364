/* What /metrics reports, in Prometheus' text format. Names follow vLLM's where it has one. */
#pragma once

#include "engine/engine.h"

enum {
    METRICS_BUCKETS = 18,
    METRICS_STATUSES = 600,
};

enum metrics_latency {
    LATENCY_QUEUE,
    LATENCY_FIRST_TOKEN,
    LATENCY_NEXT_TOKEN,
    LATENCY_REQUEST,
    LATENCY_COUNT,
};

/* Zeroed, nothing has happened. Tokens and kernels are counted by the engine's profile. */
struct metrics {
    uint64_t responses[METRICS_STATUSES];
    uint64_t disconnects;
    struct latency_histogram {
        uint64_t counts[METRICS_BUCKETS];
        double sum;
    } latencies[LATENCY_COUNT];
};

struct server_load {
    size_t running, waiting;
};

void metrics_observe(struct metrics *metrics, enum metrics_latency latency, double seconds);
void metrics_append(const struct metrics *metrics, struct server_load load,
                    const struct engine *engine, struct buffer *out);
