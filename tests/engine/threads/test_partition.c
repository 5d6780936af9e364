#include "engine/base/common.h"
#include "engine/threads/partition.h"
#include "tests/support/unit.h"

enum { THREADS_MAX = 192 };

/* Hands each item to the thread that is free first, and returns when the last one ends. */
static size_t check_and_schedule(const struct partition *partition)
{
    size_t busy_until[THREADS_MAX] = {0};
    size_t covered = 0;
    size_t end = 0;
    for (size_t item = 0, count = partition_count(partition); item < count; item++) {
        struct unit_range range = partition_item(partition, item);
        assert_int_equal(range.begin, covered);
        assert_in_range(range.end - range.begin, 1, partition->largest * partition->parts);
        covered = range.end;
        size_t *first = busy_until;
        for (size_t thread = 1; thread < partition->threads; thread++)
            first = busy_until[thread] < *first ? &busy_until[thread] : first;
        *first += range.end - range.begin;
        end = size_max(end, *first);
    }
    assert_int_equal(covered, partition->units * partition->parts);
    return end;
}

UNIT_TEST(items_cover_the_units_and_end_together)
{
    static const size_t threads[] = {1, 2, 3, 5, 64, THREADS_MAX};
    for (size_t t = 0; t < COUNT_OF(threads); t++) {
        for (size_t units = 0; units < 4100; units += 1 + units / 5) {
            for (size_t largest = 1; largest <= 64; largest *= 8) {
                const struct partition partition = {units, threads[t], largest, 1 + units % 3 * 2,
                                                    units % 2};
                assert_int_equal(check_and_schedule(&partition),
                                 size_divide_up(units * partition.parts, threads[t]));
                assert_true(partition_count(&partition) >= size_min(units, threads[t]));
            }
        }
    }
}

UNIT_TEST(two_units_for_each_thread_are_neighbours)
{
    const struct partition partition = {128, 64, 64, 1, .joins_pairs = true};
    assert_int_equal(partition_count(&partition), 64);
    assert_int_equal(partition_item(&partition, 1).begin, 2);
}

UNIT_TEST(teams_share_by_speed_and_slow_cores_get_smaller_items)
{
    const struct teams teams = {3, {{2, FULL_SPEED, 0}, {4, FULL_SPEED / 4, 0}, {1, 1, 0}}};
    static const size_t shares[] = {64, 32, 4}, first_sizes[] = {24, 6, 4};
    struct schedule schedule = {0};
    for (size_t team = 0, covered = 0; team < teams.count; team++) {
        struct unit_range share = team_share(&teams, team, 100);
        assert_int_equal(share.begin, covered);
        assert_int_equal(share.end, covered += shares[team]);
        size_t item = schedule.items;
        schedule_add(&schedule,
                     (struct partition){shares[team], teams.team[team].workers, 64, .parts = 1});
        struct team_range first = schedule_item(&schedule, item);
        assert_true(first.team == team && first.range.begin == 0);
        assert_int_equal(first.range.end, first_sizes[team]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_cover_the_units_and_end_together),
        cmocka_unit_test(two_units_for_each_thread_are_neighbours),
        cmocka_unit_test(teams_share_by_speed_and_slow_cores_get_smaller_items),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
