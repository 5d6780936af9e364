#include <math.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "app/base/event_loop.h"
#include "app/base/signals.h"
#include "engine/base/common.h"
#include "tests/support/unit.h"

struct probe {
    struct event_loop *loop;
    struct event_source source;
    const struct event_source *removes; /* when it is called; if null, it stops the loop instead */
    int calls, last;                    /* `last` is the revents, or the signal */
};

static void on_ready(void *context, short revents)
{
    struct probe *probe = context;
    probe->calls++;
    probe->last = revents;
    if (probe->removes)
        event_loop_remove(probe->loop, probe->removes);
    else
        probe->loop->stopped = true;
}

static void on_signal(void *context, int number)
{
    on_ready(context, (short)number);
}

static void add(struct event_loop *loop, struct probe *probe, int descriptor, double deadline)
{
    *probe =
        (struct probe){.loop = loop, .source = {descriptor, POLLIN, deadline, on_ready, probe}};
    assert_true(event_loop_add(loop, &probe->source));
}

UNIT_TEST(only_the_readable_descriptor_is_dispatched)
{
    int quiet[2], loud[2];
    assert_int_equal(pipe(quiet), 0);
    assert_int_equal(pipe(loud), 0);
    assert_int_equal(write(loud[1], "x", 1), 1);
    struct event_loop loop = {0};
    struct probe first, second;
    add(&loop, &first, quiet[0], INFINITY);
    add(&loop, &second, loud[0], INFINITY);
    event_loop_run(&loop);
    assert_int_equal(first.calls, 0);
    assert_int_equal(second.calls, 1);
    assert_int_equal(second.last, POLLIN);
    for (int end = 0; end < 2; end++) {
        close(quiet[end]);
        close(loud[end]);
    }
}

UNIT_TEST(a_source_removed_or_behind_a_stop_is_not_called)
{
    struct event_loop loop = {0};
    struct probe probes[4];
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        add(&loop, &probes[i], -1, 0);
    probes[0].removes = &probes[1].source;
    event_loop_run(&loop);
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        assert_int_equal(probes[i].calls, i % 2 == 0);
    assert_int_equal(probes[2].last, 0);
}

UNIT_TEST(a_full_loop_refuses_a_source_until_one_is_removed)
{
    struct event_loop loop = {0};
    struct event_source sources[EVENT_SOURCES_MAX + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        assert_int_equal(event_loop_add(&loop, &sources[i]), i < EVENT_SOURCES_MAX);
    event_loop_remove(&loop, &sources[3]);
    assert_true(event_loop_add(&loop, &sources[EVENT_SOURCES_MAX]));
}

UNIT_TEST(a_forwarded_signal_reaches_the_loop)
{
    struct event_loop loop = {.on_signal = on_signal};
    struct probe probe = {.loop = &loop};
    loop.context = &probe;
    assert_false(signals_forward(true));
    raise(SIGWINCH);
    event_loop_run(&loop);
    assert_true(signals_forward(false));
    assert_int_equal(probe.last, SIGWINCH);
}

UNIT_TEST(a_deferred_interrupt_survives_an_inner_job_and_can_be_withdrawn)
{
    interrupt_defer();
    interrupt_defer();
    raise(SIGINT);
    interrupt_allow();
    assert_true(interrupt_pending());
    assert_true(interrupt_clear());
    interrupt_allow();
    assert_false(interrupt_pending());
    assert_int_equal(signals_next(), 0);
}

int main(void)
{
    signals_install();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_readable_descriptor_is_dispatched),
        cmocka_unit_test(a_source_removed_or_behind_a_stop_is_not_called),
        cmocka_unit_test(a_full_loop_refuses_a_source_until_one_is_removed),
        cmocka_unit_test(a_forwarded_signal_reaches_the_loop),
        cmocka_unit_test(a_deferred_interrupt_survives_an_inner_job_and_can_be_withdrawn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
