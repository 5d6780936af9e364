#include "engine/profile/counters.h"
#include "engine/profile/trace.h"
#include "tests/support/unit.h"

UNIT_TEST(a_full_track_drops_its_own_oldest_events)
{
    struct trace *trace = trace_create(2, 8);
    trace_add(trace, 1, (struct trace_event){.layer = 100});
    for (uint32_t i = 0; i < 11; i++)
        trace_add(trace, 0, (struct trace_event){.layer = i});
    assert_true(trace_kept(trace, 0) == 4 && trace_dropped(trace, 0) == 7);
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(trace_event(trace, 0, i).layer, 7 + i);
    assert_true(trace_kept(trace, 1) == 1 && trace_event(trace, 1, 0).layer == 100);
    trace_destroy(trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_track_drops_its_own_oldest_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
