/* A bounded queue between exactly one producer thread and one consumer thread.
 * Neither side ever takes a lock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct ring;

/* The capacity is a power of two. Null when memory runs out. */
struct ring *ring_create(size_t capacity, size_t item_size);
void ring_destroy(struct ring *ring);

/* Copies one item in. False if the ring is full. Producer only. */
bool ring_push(struct ring *ring, const void *item);

/* Copies the oldest item out. False if the ring is empty. Consumer only. */
bool ring_pop(struct ring *ring, void *item);
