#include "engine/threads/partition.h"

#include "engine/base/common.h"

/* Items come in rounds of one for each thread, and a round takes three quarters of what is left.
 * Less would wait less for a slow core, but memory is slow to start on each new item. */
static size_t round_size(const struct partition *partition, size_t done)
{
    size_t left = partition->units - done;
    size_t size = partition->threads == 1 ? left : 3 * left / (4 * partition->threads);
    return size_max(size_min(size, partition->largest), 1);
}

size_t partition_count(const struct partition *partition)
{
    size_t count = 0;
    for (size_t done = 0; done < partition->units;) {
        size_t size = round_size(partition, done);
        count += size_min(partition->threads, size_divide_up(partition->units - done, size));
        done += size * partition->threads;
    }
    return count;
}

struct unit_range partition_item(const struct partition *partition, size_t item)
{
    size_t done = 0;
    for (size_t round = 0; round < item / partition->threads; round++)
        done += round_size(partition, done) * partition->threads;
    size_t size = round_size(partition, done);
    size_t begin = done + item % partition->threads * size;
    return (struct unit_range){begin, size_min(begin + size, partition->units)};
}
