#include "app/base/event_loop.h"

#include <limits.h>
#include <math.h>
#include <poll.h>

#include "app/base/signals.h"
#include "engine/base/clock.h"

enum {
    EVENTS_PER_ITERATION = 256 /* so that a fast model does not starve the other sources */
};

static bool replace(struct event_loop *loop, const struct event_source *old,
                    struct event_source *source)
{
    for (size_t i = 0; i < EVENT_SOURCES_MAX; i++) {
        if (loop->sources[i] == old) {
            loop->sources[i] = source;
            return true;
        }
    }
    return false;
}

bool event_loop_add(struct event_loop *loop, struct event_source *source)
{
    return replace(loop, NULL, source);
}

void event_loop_remove(struct event_loop *loop, const struct event_source *source)
{
    replace(loop, source, NULL);
}

/* True if more may be waiting. */
static bool dispatch_engine_events(struct event_loop *loop)
{
    struct engine_event event;
    for (int i = 0; i < EVENTS_PER_ITERATION; i++) {
        if (loop->stopped || !loop->engine || !engine_next_event(*loop->engine, &event))
            return false;
        loop->on_event(loop->context, &event);
    }
    return true;
}

/* Waits no longer than until `deadline`, and calls the sources that are ready or due. */
static void poll_sources(struct event_loop *loop, double deadline)
{
    struct event_source *polled[EVENT_SOURCES_MAX];
    struct pollfd fds[EVENT_SOURCES_MAX + 2] = {
        {signals_descriptor(), POLLIN, 0},
        {loop->engine ? engine_event_descriptor(*loop->engine) : -1, POLLIN, 0}};
    struct pollfd *added = fds + 2;
    size_t count = 0;
    for (size_t i = 0; i < EVENT_SOURCES_MAX; i++) {
        const struct event_source *source = polled[i] = loop->sources[i];
        added[i] = (struct pollfd){source ? source->descriptor : -1,
                                   (short)(source ? source->events : 0), 0};
        deadline = fmin(deadline, source ? source->deadline : INFINITY);
        count = source ? i + 1 : count;
    }
    double milliseconds = ceil(fmax(deadline - clock_seconds(), 0) * 1e3);
    poll(fds, count + 2, isinf(deadline) ? -1 : (int)fmin(milliseconds, INT_MAX));
    for (size_t i = 0; i < count && !loop->stopped; i++) {
        const struct event_source *source = loop->sources[i];
        if (source && source == polled[i] &&
            (added[i].revents || clock_seconds() >= source->deadline))
            source->on_ready(source->context, added[i].revents);
    }
}

void event_loop_run(struct event_loop *loop)
{
    for (bool more_events = false; !loop->stopped; more_events = dispatch_engine_events(loop)) {
        if (loop->before_wait)
            loop->before_wait(loop->context);
        if (!loop->stopped)
            poll_sources(loop, more_events ? 0 : INFINITY);
        for (int number; !loop->stopped && (number = signals_next()) != 0;)
            if (loop->on_signal)
                loop->on_signal(loop->context, number);
    }
}
