/* Kernels that compute nothing, and count the time that one core would take. A call takes as long
 * as its arithmetic or its reading, whichever is longer. Weights, KV caches and recurrent states
 * always come from memory, even if another core has just read them; activations never do. */
#pragma once

#include "engine/model/workspace.h"

/* In a second. */
struct core_rates {
    double bytes, integer_operations, float_operations;
};

struct work_meter {
    struct core_rates rates;
    const struct forward *forward; /* the running one */
    double seconds, bytes;         /* these only grow */
    /* Is told of each read of weights; may be null. */
    void (*read_weights)(const uint8_t *weights, size_t size);
};

/* Kernels take no context, so there is one meter. */
extern struct work_meter work_meter;

struct kernels counting_kernels(void);

/* Counts work that is not in a kernel, as so many float operations at the peak rate. */
void work_meter_add(double operations);
