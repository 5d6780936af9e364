#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/profile/attach.h"
#include "engine/profile/block.h"
#include "tests/support/constructed_profile.h"
#include "tests/support/unit.h"

static bool is_listed(int pid)
{
    static struct profile_process processes[256];
    size_t count = profile_list(processes, COUNT_OF(processes));
    for (size_t i = 0; i < count; i++) {
        if (processes[i].pid == pid)
            return strcmp(processes[i].setup.model, "made up") == 0;
    }
    return false;
}

UNIT_TEST(a_profile_outlives_its_killed_owner_and_a_watcher_is_not_listed)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    struct profile *own = constructed_profile_create();
    constructed_profile_add_reply(own);
    pid_t owner = fork();
    if (owner == 0) {
        char byte;
        close(ends[1]);
        _exit((int)read(ends[0], &byte, 1));
    }
    profile_destroy(own);

    struct error error;
    struct profile *seen = profile_attach(owner, &error);
    assert_succeeds(seen, &error);
    assert_true(profile_is_live(seen, owner) && is_listed(owner));
    assert_false(is_listed(getpid()));
    kill(owner, SIGKILL);
    waitpid(owner, NULL, 0);
    assert_false(profile_is_live(seen, owner) || is_listed(owner));

    struct profile_view *view = profile_view_take(seen, PROFILE_LAST_REPLY);
    assert_float_equal(view->phases[PHASE_DECODE].seconds, 10, 1e-5);
    profile_view_destroy(view);
    profile_detach(seen);
    assert_null(profile_attach(owner, &error));
    assert_contains(error.message, "no such process");
}

static void assert_refused(const char *cause)
{
    struct error error;
    assert_null(profile_attach(getpid(), &error));
    assert_contains(error.message, cause);
}

UNIT_TEST(a_block_that_does_not_fit_is_refused)
{
    assert_refused("not a vitro");
    struct profile *own = constructed_profile_create();
    own->block->setup.threads++;
    assert_refused("damaged");
    counter_add(&own->block->version, 1);
    assert_refused("another version");
    counter_write(&own->block->version, 0);
    assert_refused("no model ready");
    profile_destroy(own);
}

UNIT_TEST(a_block_that_is_overwritten_later_is_still_safe_to_read)
{
    struct profile *own = constructed_profile_create();
    struct error error;
    struct profile *seen = profile_attach(getpid(), &error);
    assert_succeeds(seen, &error);
    memset(own->block, 0xFF, block_size(own->shape));
    struct profile_view *view = profile_view_take(seen, PROFILE_WHOLE_RUN);
    assert_int_equal(view->setup.threads, 2);
    assert_int_equal(strlen(view->setup.model), sizeof view->setup.model - 1);
    profile_view_destroy(view);
    profile_detach(seen);
    profile_destroy(own);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_profile_outlives_its_killed_owner_and_a_watcher_is_not_listed),
        cmocka_unit_test(a_block_that_does_not_fit_is_refused),
        cmocka_unit_test(a_block_that_is_overwritten_later_is_still_safe_to_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
