#include "engine/threads/ring.h"

#include <assert.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "engine/base/common.h"

/* Counts only grow; their difference is the number of items inside. */
struct ring {
    alignas(CACHE_LINE) atomic_size_t pushed;
    size_t capacity;
    size_t item_size;
    alignas(CACHE_LINE) atomic_size_t popped;
    alignas(CACHE_LINE) unsigned char items[];
};

struct ring *ring_create(size_t capacity, size_t item_size)
{
    assert(capacity > 0 && (capacity & (capacity - 1)) == 0);
    size_t size = size_round_up(sizeof(struct ring) + capacity * item_size, CACHE_LINE);
    struct ring *ring = aligned_alloc(CACHE_LINE, size);
    if (ring)
        *ring = (struct ring){.capacity = capacity, .item_size = item_size};
    return ring;
}

void ring_destroy(struct ring *ring)
{
    free(ring);
}

static unsigned char *slot(struct ring *ring, size_t count)
{
    return ring->items + (count & (ring->capacity - 1)) * ring->item_size;
}

bool ring_push(struct ring *ring, const void *item)
{
    size_t pushed = atomic_load_explicit(&ring->pushed, memory_order_relaxed);
    if (pushed - atomic_load_explicit(&ring->popped, memory_order_acquire) == ring->capacity)
        return false;
    memcpy(slot(ring, pushed), item, ring->item_size);
    atomic_store_explicit(&ring->pushed, pushed + 1, memory_order_release);
    return true;
}

bool ring_pop(struct ring *ring, void *item)
{
    size_t popped = atomic_load_explicit(&ring->popped, memory_order_relaxed);
    if (popped == atomic_load_explicit(&ring->pushed, memory_order_acquire))
        return false;
    memcpy(item, slot(ring, popped), ring->item_size);
    atomic_store_explicit(&ring->popped, popped + 1, memory_order_release);
    return true;
}
