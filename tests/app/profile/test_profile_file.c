#include "app/profile/profile_file.h"
#include "engine/base/file.h"
#include "tests/support/constructed_profile.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

static struct buffer text_of(const struct profile_file *record, const char *name)
{
    struct error error;
    struct buffer text = {0};
    assert_succeeds(profile_file_write(record, scratch_path(name), &error), &error);
    assert_succeeds(file_read(scratch_path(name), &text, &error), &error);
    return text;
}

UNIT_TEST(a_file_gives_back_all_that_was_written)
{
    struct error error;
    struct profile *profile = constructed_profile_create();
    constructed_profile_add_reply(profile);
    profile_count_drafts(profile, 2, 2, 5);
    for (size_t i = 0; i < 40; i++)
        profile_count_reply_token(profile, (struct profile_token){0.5, i, i == 0});
    struct profile_file taken;
    assert_succeeds(profile_file_take(&taken, profile, UINT64_MAX, &error), &error);
    struct buffer first = text_of(&taken, "first.json");

    struct profile_file parsed = {0};
    assert_succeeds(profile_file_parse(&parsed, buffer_span(&first), &error), &error);
    struct buffer second = text_of(&parsed, "second.json");
    assert_string_equal(first.data, second.data);
    assert_string_equal(parsed.origin.seed, "18446744073709551615");
    assert_float_equal(parsed.view->layers[PHASE_DECODE][1].seconds[OP_QKV], 4, 1e-6);
    buffer_free(&first);
    buffer_free(&second);
    profile_file_free(&taken);
    profile_file_free(&parsed);
    profile_destroy(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_gives_back_all_that_was_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
