#include <math.h>
#include <pthread.h>

#include "engine/profile/block.h"
#include "engine/profile/mirror.h"
#include "engine/profile/timeline_record.h"
#include "tests/support/constructed_token.h"
#include "tests/support/unit.h"

enum { THREADS = 4, LAYERS = 30 };

static struct profile *profile;
static struct timeline *timeline;

static int create(void **state UNUSED)
{
    profile = profile_create(THREADS, LAYERS);
    profile_publish(profile, &(struct profile_setup){0});
    timeline = timeline_create(THREADS, LAYERS);
    return 0;
}

static int destroy(void **state UNUSED)
{
    timeline_destroy(timeline);
    profile_destroy(profile);
    return 0;
}

static struct timeline_part record(struct constructed_token token)
{
    constructed_token_add(profile, token);
    assert_true(profile_read_timeline(profile, timeline->serial, timeline));
    return timeline_steps(timeline, 0, timeline->data->step_count);
}

static long microseconds(struct timeline_part part)
{
    return lround(timeline_part_seconds(&part) * 1e6);
}

static float work_of(struct timeline_part part, size_t thread)
{
    float share = 0;
    timeline_add_work(&part, thread, &share, 1);
    return share;
}

UNIT_TEST(a_token_has_its_layers_and_its_outliers)
{
    assert_false(profile_read_timeline(profile, 0, timeline));
    struct timeline_part whole =
        record((struct constructed_token){77, 2, 12, 400, .absent_thread = 3});
    assert_true(timeline->data->depth == 77 && whole.end == 2 * LAYERS + 2);
    assert_int_equal(microseconds(whole), LAYERS * 400 + 400 + 300);
    assert_int_equal(timeline_slowest_layer(timeline), 12);
    assert_int_equal(microseconds(timeline_layer(timeline, 12)), 800);
    assert_int_equal(microseconds(timeline_layer(timeline, LAYERS - 1)), 400);
    assert_int_equal(microseconds(timeline_layer(timeline, LAYERS)), 300);
    assert_float_equal(work_of(timeline_layer(timeline, 12), 1), 0.5, 0.001);

    /* The mean of the three that worked ends a third of the way through its delay. */
    struct timeline_outliers outliers = timeline_find_outliers(&whole);
    assert_true(outliers.latest == 2 && outliers.idlest == 3);
    assert_float_equal(outliers.late_seconds, 400e-6 * 2 / 3, 1e-7);
}

UNIT_TEST(a_short_kernel_gets_its_share_of_cells)
{
    struct timeline_part whole = record((struct constructed_token){0});
    enum profile_op cells[41];
    size_t counts[OP_COUNT + 1] = {0};
    timeline_assign_ops(&whole, cells, COUNT_OF(cells));
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        counts[cells[i]]++;
    assert_in_range(counts[OP_QKV], 9,
                    11); /* a cell is 300 us, so it is never the longest in one */
    assert_in_range(counts[OP_FFN_DOWN], 29, 31);
    assert_int_equal(cells[40], OP_LOGITS);
}

UNIT_TEST(nothing_is_left_of_an_earlier_or_a_cancelled_token)
{
    assert_true(work_of(record((struct constructed_token){0}), 1) > 0.9);
    constructed_token_add(profile, (struct constructed_token){.cancelled = true});
    assert_false(profile_read_timeline(profile, timeline->serial, timeline));
    assert_true(work_of(record((struct constructed_token){.absent_thread = 1}), 1) == 0);
}

static void *write_tokens(void *stop)
{
    for (size_t depth = 1; !atomic_load((atomic_bool *)stop); depth = depth % 1000 + 1)
        constructed_token_add(
            profile, (struct constructed_token){depth, 1, depth % LAYERS, .late_us = depth});
    return NULL;
}

UNIT_TEST(a_reader_never_gets_parts_of_two_tokens)
{
    atomic_bool stop = false;
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, write_tokens, &stop), 0);
    size_t torn = 0;
    for (size_t read = 0; read < 5000;) {
        if (!profile_read_timeline(profile, 0, timeline))
            continue;
        size_t depth = timeline->data->depth;
        struct timeline_part late = timeline_layer(timeline, depth % LAYERS);
        torn += microseconds(late) != 400 + (long)depth || work_of(late, 1) < 0.999;
        read++;
    }
    atomic_store(&stop, true);
    pthread_join(writer, NULL);
    assert_int_equal(torn, 0);
}

static void update(struct profile *mirror)
{
    SCOPED_BUFFER export = {0};
    profile_export(profile, &export);
    assert_true(profile_mirror_update(mirror, buffer_span(&export)));
}

UNIT_TEST(a_mirror_takes_only_whole_ones)
{
    SCOPED_BUFFER export = {0};
    profile_export(profile, &export);
    struct profile *mirror = profile_mirror_create(buffer_span(&export), "");
    constructed_token_add(profile, (struct constructed_token){.depth = 5});
    update(mirror);
    constructed_token_add(profile, (struct constructed_token){.depth = 6});
    counter_add(block_timeline(profile) + block_timeline_words(profile->shape) - 1, 1);
    assert_false(profile_read_timeline(profile, 0, timeline));
    update(mirror);
    assert_true(profile_read_timeline(mirror, 0, timeline));
    assert_int_equal(timeline->data->depth, 5);
    profile_destroy(mirror);
}

UNIT_TEST(a_damaged_one_is_harmless)
{
    size_t words = block_timeline_words(profile->shape);
    for (size_t i = 1; i < words - 1; i++)
        counter_write(block_timeline(profile) + i, i * 0x9E3779B97F4A7C15U);
    assert_true(profile_read_timeline(profile, 1, timeline));
    assert_int_equal(timeline->data->step_count, timeline_capacity(LAYERS));
    struct timeline_part whole = timeline_steps(timeline, 0, timeline->data->step_count);
    enum profile_op cells[9];
    timeline_assign_ops(&whole, cells, COUNT_OF(cells));
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        assert_in_range(cells[i], 0, OP_COUNT);
    assert_true(work_of(whole, THREADS - 1) <= 1.001);
    assert_true(timeline_slowest_layer(timeline) < LAYERS);
    for (size_t layer = 0; layer <= LAYERS; layer++)
        assert_in_range(timeline_layer(timeline, layer).span.began, whole.span.began,
                        whole.span.ended);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, create, destroy)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_token_has_its_layers_and_its_outliers),
        TEST(a_short_kernel_gets_its_share_of_cells),
        TEST(nothing_is_left_of_an_earlier_or_a_cancelled_token),
        TEST(a_reader_never_gets_parts_of_two_tokens),
        TEST(a_mirror_takes_only_whole_ones),
        TEST(a_damaged_one_is_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
