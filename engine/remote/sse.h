/* Server-sent events, from bytes that may be split anywhere. */
#pragma once

#include "engine/base/buffer.h"

enum {
    SSE_MOST_BYTES = 8 << 20 /* in one event */
};

/* Zeroed, it is at the start of a stream. */
struct sse {
    struct buffer line;
    struct buffer name;
    struct buffer data;
    bool after_return; /* a line feed that comes next belongs to the line before */
    bool past_first_line;
    bool delivered; /* `name` and `data` hold the event that was last returned */
};

/* Both spans are followed by a NUL. */
struct sse_event {
    struct span name; /* empty if it has none */
    struct span data; /* empty only for an event named "error" */
};

enum sse_result {
    SSE_EVENT,
    SSE_NEEDS_MORE,
    SSE_TOO_LARGE, /* or memory ran out */
};

/* Consumes `bytes` up to the end of the next event, which lasts until the next call. */
enum sse_result sse_next(struct sse *sse, struct span *bytes, struct sse_event *event);

void sse_free(struct sse *sse);
