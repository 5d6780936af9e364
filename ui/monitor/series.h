/* The latest values of a measure. A zeroed one is empty. */
#pragma once

#include "engine/base/common.h"

enum {
    SERIES_CAPACITY = 256
};

struct series {
    float values[SERIES_CAPACITY];
    size_t added;
};

static inline void series_add(struct series *series, double value)
{
    series->values[series->added++ % SERIES_CAPACITY] = (float)value;
}

static inline size_t series_size(const struct series *series)
{
    return size_min(series->added, SERIES_CAPACITY);
}

/* Age zero is the newest. */
static inline float series_at(const struct series *series, size_t age)
{
    return series->values[(series->added - 1 - age) % SERIES_CAPACITY];
}
