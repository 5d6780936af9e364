/* A profile's export, and a mirror's defence against what a server may send. */
#include "engine/profile/advice.h"
#include "engine/profile/counters.h"
#include "engine/profile/mirror.h"
#include "engine/profile/requests.h"
#include "engine/profile/snapshot.h"
#include "tests/support/unit.h"

static struct profile *serving(size_t threads)
{
    struct profile *profile = profile_create(threads, 1);
    profile_publish(profile, &(struct profile_setup){.model = "m"});
    profile_begin_reply(profile);
    profile_count_prompt(profile, 300, 200);
    profile_write_requests(profile,
                           &(struct request_list){4, .queued = 9, .count = 1, .running = {{7}}});
    return profile;
}

static bool update(struct profile *mirror, const struct profile *source)
{
    SCOPED_BUFFER export = {0};
    profile_export(source, &export);
    return profile_mirror_update(mirror, buffer_span(&export));
}

/* It reads the mirror as a monitor does. */
static uint64_t prompt_tokens(const struct profile *mirror)
{
    struct profile_view *view = profile_view_take(mirror, PROFILE_WHOLE_RUN);
    struct advice advice[ADVICE_MAX];
    profile_advise(view, advice);
    uint64_t count = view->tokens.prompt_tokens;
    profile_view_destroy(view);
    return count;
}

UNIT_TEST(a_mirror_follows_one_server_for_a_reply)
{
    struct profile *source = serving(2), *twin = serving(2), *larger = serving(3);
    SCOPED_BUFFER export = {0};
    profile_export(source, &export);
    struct profile *mirror = profile_mirror_create(buffer_span(&export), "host");
    const struct profile_setup setup = profile_read_setup(mirror);
    assert_string_equal(setup.model, "m");
    assert_string_equal(setup.server, "host");
    assert_true(prompt_tokens(mirror) == 300 && !profile_state(mirror).running);

    profile_mirror_begin(mirror);
    profile_count_prompt(source, 5, 0);
    assert_false(update(mirror, larger));
    assert_true(update(mirror, source));
    assert_false(update(mirror, twin));
    struct request_list list;
    profile_read_requests(mirror, &list);
    assert_true(list.queued == 9 && list.count == 1 && list.running[0].id == 7);
    assert_true(prompt_tokens(mirror) == 305 && profile_state(mirror).running);

    profile_mirror_end(mirror);
    profile_read_requests(mirror, &list);
    assert_true(list.slots == 4 && list.count == 0 && !profile_state(mirror).running);
    profile_mirror_begin(mirror);
    assert_true(update(mirror, twin));
    profile_destroy(mirror);
    profile_destroy(source);
    profile_destroy(twin);
    profile_destroy(larger);
}

UNIT_TEST(a_damaged_export_is_refused_or_harmless)
{
    struct profile *source = serving(2);
    SCOPED_BUFFER export = {0};
    profile_export(source, &export);
    profile_destroy(source);
    assert_null(profile_mirror_create((struct span){export.data, export.size - 1}, ""));
    assert_null(profile_mirror_create((struct span){export.data, export.size + 1}, ""));
    assert_null(profile_mirror_create(span_of("# HELP vitro_requests\n"), ""));
    export.data[0]++;
    assert_null(profile_mirror_create(buffer_span(&export), ""));
    export.data[0]--;

    /* Every word after the shape becomes huge, so no text is terminated and no count is in range.
     */
    SCOPED_BUFFER huge = {0};
    buffer_append(&huge, export.data, 4);
    for (size_t i = 4; i < export.size; i++)
        if (!(export.data[i] & 0x80))
            buffer_append_text(&huge, "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x01");
    struct profile *mirror = profile_mirror_create(buffer_span(&huge), "");
    assert_true(profile_mirror_update(mirror, buffer_span(&huge)));
    const struct profile_setup setup = profile_read_setup(mirror);
    assert_true(setup.threads == 2 && strlen(setup.model) < sizeof setup.model);
    struct request_list list;
    profile_read_requests(mirror, &list);
    assert_int_equal(list.count, PROFILE_REQUESTS_MAX);
    assert_true(prompt_tokens(mirror) == UINT64_MAX);
    profile_destroy(mirror);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mirror_follows_one_server_for_a_reply),
        cmocka_unit_test(a_damaged_export_is_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
