/* A priority queue of one word's candidate merges, by rank and then from the left. A heap orders
 * chains of entries that arrived in order. A run of one character makes only a few chains, however
 * long it is, so it takes linear time. */
#pragma once

#include <stdint.h>

#include "engine/base/common.h"

enum { MERGE_QUEUE_TAILS = 32 };

struct merge_entry {
    uint32_t rank, position;
};

/* Zeroed, it is empty. */
struct merge_queue {
    struct merge_link *links, *heap; /* the heap holds the first link of each chain */
    size_t link_capacity, heap_capacity;
    uint32_t link_count, heap_count;
    uint32_t tails[MERGE_QUEUE_TAILS]; /* by rank, a chain's last link; or a stale number */
};

/* Makes room in an empty queue for `count` pushes. False if memory ran out. */
bool merge_queue_reserve(struct merge_queue *queue, size_t count);
void merge_queue_free(struct merge_queue *queue);

void merge_queue_push(struct merge_queue *queue, struct merge_entry entry);

/* False if the queue is empty. */
bool merge_queue_pop(struct merge_queue *queue, struct merge_entry *entry);
