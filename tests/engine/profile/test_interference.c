#include <unistd.h>

#include "engine/profile/block.h"
#include "engine/profile/counters.h"
#include "engine/profile/interference.h"
#include "engine/profile/snapshot.h"
#include "tests/support/unit.h"

static const uint64_t SECOND = 1000000000;

/* One second in which this process keeps a CPU busy, and reads so many bytes. */
static struct system_summary pass_second(struct profile *profile, uint64_t bytes,
                                         uint64_t other_cpus)
{
    uint64_t began = counter_read(&profile->tally->counted_until);
    const struct profile_zone zone = {profile, PHASE_DECODE, 1, OP_QKV, bytes, .streams = true};
    profile_count_dispatch(&zone, 1, (struct interval){began, began + SECOND}, 0);
    profile_count_pressure(
        profile, &(struct pressure){
                     {[PRESSURE_BUSY_TICKS] = (1 + other_cpus) * (uint64_t)sysconf(_SC_CLK_TCK) + 7,
                      [PRESSURE_STOLEN_TICKS] = 7,
                      [PRESSURE_OWN_CPU] = SECOND,
                      [PRESSURE_CLOCK] = SECOND}});
    struct profile_view *view = profile_view_take(profile, PROFILE_WHOLE_RUN);
    struct system_summary system = view->system;
    profile_view_destroy(view);
    return system;
}

UNIT_TEST(the_calm_rate_is_the_mean_under_the_least_load)
{
    struct profile *profile = profile_create(1, 1);
    struct system_summary system = pass_second(profile, 500, 3);
    assert_float_equal(system.other_cpus, 3, 1e-6);
    assert_int_equal(system.calm_other_cpus, 3);
    pass_second(profile, 900, 0);
    pass_second(profile, 2000, 1);
    system = pass_second(profile, 1100, 0);
    assert_int_equal(system.calm_other_cpus, 0);
    assert_float_equal(system.calm_stream_rate, 1000, 1e-3);
    assert_float_equal(system.stream_rate, 1125, 1e-3);
    assert_float_equal(system.other_cpus, 1, 1e-6);
    profile_destroy(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_calm_rate_is_the_mean_under_the_least_load)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
