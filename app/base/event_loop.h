/* The main thread's event loop. It waits for signals, for the engine's events, and for the
 * descriptors and deadlines that are added to it. */
#pragma once

#include "engine/engine.h"

enum { EVENT_SOURCES_MAX = 64 };

/* Its owner may change the fields from any callback of the loop. */
struct event_source {
    int descriptor;  /* negative: none */
    short events;    /* as for poll */
    double deadline; /* on the monotonic clock; infinite: none */

    /* Called with poll's revents, or with zero if only the deadline has passed. */
    void (*on_ready)(void *context, short revents);
    void *context;
};

struct event_loop {
    void *context;                                /* for the three callbacks */
    void (*before_wait)(void *context);           /* may be null */
    void (*on_signal)(void *context, int number); /* may be null */
    void (*on_event)(void *context, const struct engine_event *event);
    struct engine *const *engine; /* indirect, since a callback may switch models; may be null */
    struct event_source *sources[EVENT_SOURCES_MAX]; /* a null is a free slot */
    bool stopped; /* a callback sets it; no other runs after it */
};

/* Both may be called from a callback. The source must stay valid until it is removed. Adding is
 * false if the loop is full. */
bool event_loop_add(struct event_loop *loop, struct event_source *source);
void event_loop_remove(struct event_loop *loop, const struct event_source *source);

void event_loop_run(struct event_loop *loop);
