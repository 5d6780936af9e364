#include <pthread.h>
#include <sched.h>

#include "engine/threads/ring.h"
#include "tests/support/unit.h"

enum { ITEMS = 100000 };

struct item {
    size_t number, square, complement;
};

UNIT_TEST(holds_exactly_its_capacity_in_order)
{
    struct ring *ring = ring_create(4, sizeof(int));
    for (int lap = 0; lap < 3; lap++) {
        int value = 0;
        assert_false(ring_pop(ring, &value));
        for (int i = 0; i < 4; i++)
            assert_true(ring_push(ring, &(int){lap + i}));
        assert_false(ring_push(ring, &value));
        for (int i = 0; i < 4; i++) {
            assert_true(ring_pop(ring, &value));
            assert_int_equal(value, lap + i);
        }
    }
    ring_destroy(ring);
}

static void *produce(void *ring)
{
    for (size_t i = 0; i < ITEMS; i++) {
        while (!ring_push(ring, &(struct item){i, i * i, ~i}))
            sched_yield();
    }
    return NULL;
}

UNIT_TEST(carries_whole_items_between_two_threads)
{
    struct ring *ring = ring_create(256, sizeof(struct item));
    pthread_t producer;
    assert_int_equal(pthread_create(&producer, NULL, produce, ring), 0);
    size_t wrong = 0;
    for (size_t i = 0; i < ITEMS; i++) {
        struct item item;
        while (!ring_pop(ring, &item))
            sched_yield();
        wrong += item.number != i || item.square != i * i || item.complement != ~i;
    }
    pthread_join(producer, NULL);
    ring_destroy(ring);
    assert_int_equal(wrong, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(holds_exactly_its_capacity_in_order),
        cmocka_unit_test(carries_whole_items_between_two_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
