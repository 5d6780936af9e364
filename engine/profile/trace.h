/* Each thread's latest work intervals, in a fixed amount of memory. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { TRACE_DEFAULT_CAPACITY = 1 << 19 };

/* On the monotonic clock, in nanoseconds. */
struct interval {
    uint64_t began, ended;
};

struct trace_event {
    struct interval work;
    uint32_t layer;
    uint8_t phase, op;
};

/* `capacity` is in events, divided among the threads. Null when memory runs out. */
struct trace *trace_create(size_t threads, size_t capacity);
void trace_destroy(struct trace *trace);

/* Called by that thread. Once its share is full, its oldest event is dropped. */
void trace_add(struct trace *trace, size_t thread, struct trace_event event);

/* Call these only after the threads have stopped. Event zero is the oldest that was kept. */
size_t trace_threads(const struct trace *trace);
size_t trace_kept(const struct trace *trace, size_t thread);
size_t trace_dropped(const struct trace *trace, size_t thread);
struct trace_event trace_event(const struct trace *trace, size_t thread, size_t index);
