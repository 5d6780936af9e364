/* Cuts a run of equal units of work into items for the pool. Items begin large, which keeps reads
 * long and claims few, and shrink toward the end, so that the threads finish together. */
#pragma once

#include <stddef.h>

struct partition {
    size_t units;
    size_t threads;
    size_t largest; /* item, in units; at least 1 */
};

struct unit_range {
    size_t begin, end;
};

size_t partition_count(const struct partition *partition);
struct unit_range partition_item(const struct partition *partition, size_t item);
