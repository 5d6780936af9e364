#include "app/report/ceilings.h"
#include "app/report/ceilings_cache.h"
#include "engine/format/json_file.h"
#include "engine/profile/snapshot.h"
#include "kernels/kernels.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

enum moment {
    WHEN_IDLE,
    DURING_A_REPLY,
};

/* The ceilings that a new profile of one thread has by that moment. */
static struct profile_ceilings ceilings_of(enum moment moment, bool keep)
{
    struct profile *profile = profile_create(1, 1);
    profile_publish(profile, &(struct profile_setup){.usable_cores = 1, .l3_bytes = 1 << 20});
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
    if (!instruction_set_find(NULL)->kernels->probe_memory) {
        print_message("this CPU has no probes\n");
        skip();
    }
    setenv("XDG_CACHE_HOME", scratch_path("cache"), 1);
    assert_int_equal(ceilings_of(DURING_A_REPLY, true).memory_bytes, 0);
    struct profile_ceilings measured = ceilings_of(WHEN_IDLE, false);
    assert_true(measured.memory_bytes > 0 && measured.cache_bytes >= measured.memory_bytes);
    assert_true(measured.integer_operations > 0 && measured.float_operations > 0);
    assert_false(path_is_present(scratch_path("cache")));
}

UNIT_TEST(cached_ones_are_there_at_once_and_for_their_own_machine_only)
{
    setenv("XDG_CACHE_HOME", scratch_path("kept"), 1);
    ceilings_store(&(struct profile_setup){.threads = 1, .usable_cores = 1, .cpu = "another"},
                   &(struct profile_ceilings){1, 2, 3, 4});
    assert_int_equal(ceilings_of(DURING_A_REPLY, true).memory_bytes, 0);
    ceilings_store(&(struct profile_setup){.threads = 1, .usable_cores = 1, .l3_bytes = 1 << 20},
                   &(struct profile_ceilings){5, 6, 7, 8});
    struct profile_ceilings found = ceilings_of(DURING_A_REPLY, true);
    assert_true(found.memory_bytes == 5 && found.float_operations == 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(they_are_measured_only_while_idle_and_cached_only_if_allowed),
        cmocka_unit_test(cached_ones_are_there_at_once_and_for_their_own_machine_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
