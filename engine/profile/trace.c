#include "engine/profile/trace.h"

#include <stdalign.h>
#include <stdlib.h>

#include "engine/base/common.h"

struct trace {
    size_t threads;
    size_t share;
    struct trace_event *events; /* [thread][share] */
    struct {
        alignas(CACHE_LINE) size_t added;
    } tracks[];
};

struct trace *trace_create(size_t threads, size_t capacity)
{
    struct trace *trace;
    size_t head = sizeof *trace + threads * sizeof trace->tracks[0];
    trace = aligned_alloc(CACHE_LINE,
                          size_round_up(head + capacity * sizeof *trace->events, CACHE_LINE));
    if (!trace)
        return NULL;
    memset(trace, 0, head);
    trace->threads = threads;
    trace->share = capacity / size_max(threads, 1);
    trace->events = (void *)((char *)trace + head);
    return trace;
}

void trace_destroy(struct trace *trace)
{
    free(trace);
}

void trace_add(struct trace *trace, size_t thread, struct trace_event event)
{
    trace->events[thread * trace->share + trace->tracks[thread].added++ % trace->share] = event;
}

size_t trace_threads(const struct trace *trace)
{
    return trace->threads;
}

size_t trace_kept(const struct trace *trace, size_t thread)
{
    return size_min(trace->tracks[thread].added, trace->share);
}

size_t trace_dropped(const struct trace *trace, size_t thread)
{
    return trace->tracks[thread].added - trace_kept(trace, thread);
}

struct trace_event trace_event(const struct trace *trace, size_t thread, size_t index)
{
    return trace
        ->events[thread * trace->share + (trace_dropped(trace, thread) + index) % trace->share];
}
