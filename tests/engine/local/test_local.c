/* Changing a local model's threads between requests, and what its profile counts of a mixture. */
#include "engine/profile/experts.h"
#include "tests/support/client.h"
#include "tests/support/family_model.h"
#include "tests/support/unit.h"

enum { EXPERTS_USED = 2 }; /* for a token, by the family's model */

static const struct engine_request request = {.text = "one two three, one two three, one",
                                              .max_tokens = 20};

static struct engine *open_mixture(enum drafting drafting)
{
    return client_open((struct engine_config){family_model_write(FAMILY_QWEN35), .threads = 1,
                                              .context = 256, .drafting = drafting});
}

UNIT_TEST(a_model_with_a_drafting_head_replies_alike_on_other_threads)
{
    struct error error;
    struct engine *engine = open_mixture(DRAFT_AUTO);
    client_ask(engine, request);
    const struct heard before = client_ask(engine, request);
    for (size_t threads = 2; threads <= 5; threads += 3) {
        assert_succeeds(engine_set_threads(engine, threads, &error), &error);
        const struct heard after = client_ask(engine, request);
        assert_same_reply(&before, &after);
        assert_int_equal(after.reused_tokens, before.reused_tokens);
        assert_int_equal(profile_read_setup(engine_profile(engine)).threads, threads);
    }
    client_submit(engine, request);
    assert_false(engine_set_threads(engine, 3, &error));
    assert_contains(error.message, "while a reply runs");
    engine_close(engine);
}

static uint64_t cache_in_use(const struct engine *engine)
{
    struct profile_view *view = profile_view_take(engine_profile(engine), PROFILE_WHOLE_RUN);
    uint64_t bytes = view->tokens.cache_bytes;
    profile_view_destroy(view);
    return bytes;
}

UNIT_TEST(the_new_profile_knows_of_the_cache_that_was_kept)
{
    struct error error;
    struct engine *engine = open_mixture(DRAFT_OFF);
    client_ask(engine, request);
    uint64_t before = cache_in_use(engine);
    assert_true(before > 0);
    assert_succeeds(engine_set_threads(engine, 2, &error), &error);
    assert_int_equal(cache_in_use(engine), before);
    engine_close(engine);
}

UNIT_TEST(each_decoded_token_is_routed_in_each_layer)
{
    struct engine *engine = open_mixture(DRAFT_OFF);
    client_ask(engine, request);
    const struct profile *profile = engine_profile(engine);
    struct profile_snapshot *snapshot = profile_snapshot_create(profile);
    profile_snapshot_take(snapshot, profile);
    const struct profile_window run = {NULL, snapshot};
    uint64_t tokens = profile_summarize(run, PHASE_DECODE).tokens;
    assert_true(tokens > 0);
    for (size_t layer = 0; layer < profile_read_setup(profile).layers; layer++)
        assert_int_equal(profile_expert_load(run, PHASE_DECODE, layer).routes,
                         EXPERTS_USED * tokens);
    profile_snapshot_destroy(snapshot);
    engine_close(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_with_a_drafting_head_replies_alike_on_other_threads),
        cmocka_unit_test(the_new_profile_knows_of_the_cache_that_was_kept),
        cmocka_unit_test(each_decoded_token_is_routed_in_each_layer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
