#include <glob.h>
#include <limits.h>
#include <utime.h>

#include "app/profile/ceilings.h"
#include "engine/base/file.h"
#include "engine/base/json_file.h"
#include "engine/base/staged_file.h"
#include "engine/profile/snapshot.h"
#include "kernels/kernels.h"
#include "tests/support/constructed_profile.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

enum moment {
    WHEN_IDLE,
    DURING_A_REPLY,
};

static const struct profile_setup machine = {.threads = 1, .usable_cores = 1, .l3_bytes = 1 << 20};

static void need_probes(void)
{
    if (!instruction_set_find(NULL)->kernels->probe_memory) {
        print_message("this CPU has no probes\n");
        skip();
    }
}

/* Makes a cache of this name that holds only these ceilings, and gives their path. */
static const char *cache_only(const char *name, struct profile_ceilings ceilings)
{
    setenv("XDG_CACHE_HOME", scratch_path(name), 1);
    ceilings_store(&machine, &ceilings);
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/vitro/ceilings/v1-*-t1.json", scratch_path(name));
    glob_t found;
    assert_int_equal(glob(path, 0, NULL, &found), 0);
    snprintf(path, sizeof path, "%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

/* The ceilings that a new profile of one thread has by that moment. */
static struct profile_ceilings ceilings_of(enum moment moment, bool keep)
{
    struct profile *profile = profile_create(1, 1);
    profile_publish(profile, &machine);
    if (moment == DURING_A_REPLY)
        profile_begin_reply(profile);
    ceilings_end(ceilings_begin(profile, keep), true);
    struct profile_view *view = profile_view_take(profile, PROFILE_WHOLE_RUN);
    struct profile_ceilings ceilings = view->ceilings;
    profile_view_destroy(view);
    profile_destroy(profile);
    return ceilings;
}

UNIT_TEST(they_are_measured_only_while_idle_and_cached_only_if_allowed)
{
    need_probes();
    setenv("XDG_CACHE_HOME", scratch_path("cache"), 1);
    assert_int_equal(ceilings_of(DURING_A_REPLY, true).memory_bytes, 0);
    struct profile_ceilings measured = ceilings_of(WHEN_IDLE, false);
    assert_true(measured.memory_bytes > 0);
    assert_true(measured.integer_operations > 0 && measured.float_operations > 0);
    assert_false(path_is_present(scratch_path("cache")));
}

UNIT_TEST(cached_ones_are_there_at_once_and_for_their_own_machine_only)
{
    setenv("XDG_CACHE_HOME", scratch_path("kept"), 1);
    ceilings_store(&(struct profile_setup){.threads = 1, .usable_cores = 1, .cpu = "another"},
                   &(struct profile_ceilings){1, 2, 3, 4});
    assert_int_equal(ceilings_of(DURING_A_REPLY, true).memory_bytes, 0);
    ceilings_store(&machine, &(struct profile_ceilings){5, 6, 7, 8});
    struct profile_ceilings found = ceilings_of(DURING_A_REPLY, true);
    assert_true(found.memory_bytes == 5 && found.float_operations == 8);
}

UNIT_TEST(a_cache_of_the_first_version_opens_and_a_damaged_one_is_passed_over)
{
    struct error error;
    struct buffer sample = {0};
    const char *path = cache_only("sample", (struct profile_ceilings){1, 1, 1, 1});
    assert_succeeds(file_read("tests/app/profile/samples/ceilings-1.json", &sample, &error),
                    &error);
    assert_succeeds(staged_file_put(path, buffer_span(&sample), &error), &error);
    assert_int_equal(ceilings_of(DURING_A_REPLY, true).memory_bytes, 50000000000);
    assert_succeeds(staged_file_put(path, (struct span){sample.data, 99}, &error), &error);
    assert_int_equal(ceilings_of(DURING_A_REPLY, true).memory_bytes, 0);
    buffer_free(&sample);
}

UNIT_TEST(old_ones_are_measured_again_and_only_rise)
{
    need_probes();
    const uint64_t high = (uint64_t)1 << 50;
    const char *path = cache_only("old", (struct profile_ceilings){high, high, 7, 8});
    assert_int_equal(ceilings_of(WHEN_IDLE, true).integer_operations, 7);
    assert_int_equal(utime(path, &(struct utimbuf){0}), 0);
    struct profile_ceilings found = ceilings_of(WHEN_IDLE, true);
    assert_true(found.memory_bytes == high && found.integer_operations > 7);
}

/* After a run that decodes at 0.33 GB/s and 0.67 Gop/s. */
static bool stay_cached(struct profile_ceilings ceilings)
{
    struct profile *profile = constructed_profile_create();
    ceilings_store(profile_setup(profile), &ceilings);
    struct ceilings_search *search = ceilings_begin(profile, true);
    constructed_profile_add_reply(profile);
    ceilings_end(search, false);
    bool cached = ceilings_load(profile_setup(profile), &ceilings) != CACHED_NONE;
    profile_destroy(profile);
    return cached;
}

UNIT_TEST(those_that_a_run_beats_leave_the_cache)
{
    setenv("XDG_CACHE_HOME", scratch_path("beaten"), 1);
    const uint64_t low = 250000000, high = 4 * low;
    assert_true(stay_cached((struct profile_ceilings){high, high, high, high}));
    assert_false(stay_cached((struct profile_ceilings){low, high, high, high}));
    assert_false(stay_cached((struct profile_ceilings){high, high, low, high}));
}

UNIT_TEST(those_that_a_run_beats_are_measured_again_for_its_profile)
{
    need_probes();
    setenv("XDG_CACHE_HOME", scratch_path("again"), 1);
    struct profile *profile = constructed_profile_create();
    ceilings_store(profile_setup(profile), &(struct profile_ceilings){1, 1, 1, 1});
    struct ceilings_search *search = ceilings_begin(profile, true);
    constructed_profile_add_reply(profile);
    ceilings_end(search, true);
    struct profile_view *view = profile_view_take(profile, PROFILE_WHOLE_RUN);
    assert_true(view->ceilings.memory_bytes > 1 && view->ceilings.integer_operations > 1);
    profile_view_destroy(view);
    profile_destroy(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(they_are_measured_only_while_idle_and_cached_only_if_allowed),
        cmocka_unit_test(cached_ones_are_there_at_once_and_for_their_own_machine_only),
        cmocka_unit_test(a_cache_of_the_first_version_opens_and_a_damaged_one_is_passed_over),
        cmocka_unit_test(old_ones_are_measured_again_and_only_rise),
        cmocka_unit_test(those_that_a_run_beats_leave_the_cache),
        cmocka_unit_test(those_that_a_run_beats_are_measured_again_for_its_profile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
