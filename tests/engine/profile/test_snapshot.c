#include "engine/profile/block.h"
#include "engine/profile/counters.h"
#include "engine/profile/snapshot.h"
#include "tests/support/unit.h"

static const uint64_t SECOND = 1000000000;

/* Two threads for 10 s: qkv takes 6 s, in which they work 6 and 2; sampling takes 2 s on one; and
 * 2 s pass between the dispatches. */
static void record(struct profile *profile)
{
    uint64_t start = counter_read(&profile->tally->counted_until);
    struct profile_zone zone = {profile, PHASE_DECODE, 1, ROLE_QKV, 600, 1200, 0, false};
    profile_count_work(&zone, 0, (struct interval){0, 6 * SECOND}, 0, 4);
    profile_count_work(&zone, 1, (struct interval){0, 2 * SECOND}, SECOND, 5);
    profile_count_dispatch(&zone, 8, (struct interval){start, start + 6 * SECOND}, 0);
    zone = (struct profile_zone){profile, PHASE_DECODE, 0, ROLE_SAMPLE, 0, 0, 0, false};
    profile_count_work(&zone, 0, (struct interval){0, 2 * SECOND}, 0, 4);
    profile_count_dispatch(&zone, 1, (struct interval){start + 8 * SECOND, start + 10 * SECOND}, 0);
    profile_count_tokens(profile, PHASE_DECODE, 3);
}

UNIT_TEST(a_window_shows_only_its_own_time_and_adds_up)
{
    struct profile *profile = profile_create(2, 1);
    struct profile_snapshot *from = profile_snapshot_create(profile);
    struct profile_snapshot *to = profile_snapshot_create(profile);
    record(profile);
    profile_snapshot_take(from, profile);
    record(profile);
    profile_snapshot_take(to, profile);

    const struct profile_window window = {from, to};
    struct phase_summary summary = profile_summarize(window, PHASE_DECODE);
    const char *const names[] = {"qkv", "sample", "wait", "other"};
    const double seconds[] = {4, 1, 3, 2};
    assert_int_equal(summary.row_count, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_string_equal(summary.rows[i].name, names[i]);
        assert_float_equal(summary.rows[i].seconds, seconds[i], 1e-6);
        assert_float_equal(summary.rows[i].share, seconds[i] / 10, 1e-6);
    }
    assert_true(summary.tokens == 3 && summary.rows[0].bytes == 600);
    assert_float_equal(summary.average_active_threads, 1, 1e-6);
    assert_float_equal(summary.activity_ratio, 0.5, 1e-6);
    assert_float_equal(summary.affinity_stability, 1, 1e-6);
    assert_float_equal(summary.speedup_perfect_threading, 2, 1e-6);

    struct thread_row second = profile_thread(window, PHASE_DECODE, 1);
    assert_int_equal(second.cpu, 5);
    assert_float_equal(second.wait_seconds, 8, 1e-6);
    assert_float_equal(second.spin_seconds, 1, 1e-6);
    assert_float_equal(second.sleep_seconds, 7, 1e-6);
    assert_int_equal(profile_summarize(window, PHASE_PREFILL).row_count, 0);
    profile_snapshot_destroy(from);
    profile_snapshot_destroy(to);
    profile_destroy(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_window_shows_only_its_own_time_and_adds_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
