#include "engine/threads/partition.h"

#include "engine/base/common.h"

/* The size of the next round's items; it and `done` are counted in parts. A round has one item for
 * each thread, and covers about three quarters of the remaining work. Smaller items would balance
 * slow cores better, but each new item starts with cache misses. */
static size_t round_size(const struct partition *partition, size_t done)
{
    size_t threads = partition->threads, parts = partition->parts;
    size_t left = partition->units - (parts > 1 ? done / parts : done);
    if (left < threads)
        return size_divide_up(left * parts, threads);
    size_t size = threads == 1 ? left : 3 * left / (4 * threads);
    if (partition->joins_pairs && done == 0 && left / threads == 2)
        size = 2;
    return size_max(size_min(size, partition->largest), 1) * parts;
}

size_t partition_count(const struct partition *partition)
{
    size_t count = 0, total = partition->units * partition->parts;
    for (size_t done = 0; done < total;) {
        size_t size = round_size(partition, done);
        count += size_min(partition->threads, size_divide_up(total - done, size));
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
    return (struct unit_range){begin, size_min(begin + size, partition->units * partition->parts)};
}

void schedule_add(struct schedule *schedule, struct partition partition)
{
    schedule->items += partition_count(&partition);
    schedule->ends[schedule->teams] = schedule->items;
    schedule->partitions[schedule->teams++] = partition;
}

struct team_range schedule_item(const struct schedule *schedule, size_t item)
{
    size_t team = 0, first = 0;
    for (; item >= schedule->ends[team]; team++)
        first = schedule->ends[team];
    return (struct team_range){team, partition_item(&schedule->partitions[team], item - first)};
}
