/* A few threads for work that would hold up the event loop. Main thread only. */
#pragma once

#include "app/base/event_loop.h"

enum { WORK_QUEUE_CAPACITY = 512 };

struct work_queue;

/* `run` is called on one of the threads, and then `on_done` from the loop. */
struct work_queue *work_queue_start(void (*run)(void *item), void (*on_done)(void *item),
                                    struct event_loop *loop, struct error *error);

/* The item belongs to the threads until `on_done`. They may hold WORK_QUEUE_CAPACITY items. */
bool work_queue_add(struct work_queue *queue, void *item);

/* Waits until every item has run. `on_done` is not called again. */
void work_queue_stop(struct work_queue *queue);
