#include "tests/support/unit.h"

#include "engine/tokenizer/merge_queue.h"

enum { COUNT = 3000 };

UNIT_TEST(every_pop_gives_the_least_entry_that_waits)
{
    static uint64_t waiting[COUNT];
    struct merge_queue queue = {0};
    uint32_t noise = 1;
    for (int round = 0; round < 2; round++) {
        assert_true(merge_queue_reserve(&queue, COUNT));
        size_t count = 0;
        for (uint32_t pushed = 0; pushed < COUNT || count > 0;) {
            noise = noise * 1664525 + 1013904223;
            struct merge_entry entry = {noise >> 8 & 63, pushed / 2 + (noise >> 20 & 7)};
            if (count == 0 || (pushed < COUNT && noise >> 29 > 2)) {
                merge_queue_push(&queue, entry);
                waiting[count++] = (uint64_t)entry.rank << 32 | entry.position;
                pushed++;
                continue;
            }
            size_t least = 0;
            for (size_t i = 0; i < count; i++)
                least = waiting[i] < waiting[least] ? i : least;
            assert_true(merge_queue_pop(&queue, &entry));
            assert_int_equal((uint64_t)entry.rank << 32 | entry.position, waiting[least]);
            waiting[least] = waiting[--count];
        }
        assert_false(merge_queue_pop(&queue, &(struct merge_entry){0}));
    }
    merge_queue_free(&queue);
}

UNIT_TEST(entries_that_come_in_order_do_not_grow_the_heap)
{
    struct merge_queue queue = {0};
    assert_true(merge_queue_reserve(&queue, COUNT));
    for (uint32_t i = 0; i < COUNT; i++)
        merge_queue_push(&queue, (struct merge_entry){1 + i % 2, i});
    assert_int_equal(queue.heap_count, 2);
    merge_queue_free(&queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pop_gives_the_least_entry_that_waits),
        cmocka_unit_test(entries_that_come_in_order_do_not_grow_the_heap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
