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
    for (size_t item = 0; item < partition_count(partition); item++) {
        struct unit_range range = partition_item(partition, item);
        assert_int_equal(range.begin, covered);
        assert_in_range(range.end - range.begin, 1, partition->largest);
        covered = range.end;
        size_t *first = busy_until;
        for (size_t thread = 1; thread < partition->threads; thread++)
            first = busy_until[thread] < *first ? &busy_until[thread] : first;
        *first += range.end - range.begin;
        end = size_max(end, *first);
    }
    assert_int_equal(covered, partition->units);
    return end;
}

UNIT_TEST(items_cover_the_units_and_end_together)
{
    static const size_t threads[] = {1, 2, 3, 5, 64, THREADS_MAX};
    for (size_t t = 0; t < COUNT_OF(threads); t++) {
        for (size_t units = 0; units < 4100; units += 1 + units / 5) {
            for (size_t largest = 1; largest <= 64; largest *= 8) {
                const struct partition partition = {units, threads[t], largest};
                assert_int_equal(check_and_schedule(&partition), size_divide_up(units, threads[t]));
                assert_true(partition_count(&partition) >= size_min(units, threads[t]));
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_cover_the_units_and_end_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
