/* A request's options get the same scores however the model is run. */
#include "tests/support/client.h"
#include "tests/support/family_model.h"
#include "tests/support/unit.h"

enum { AT_ONCE = 3 };

static const struct message question = TEXT_MESSAGE("user", "one two, one two, one");
static const struct engine_request request = {
    &question, 1, .max_tokens = 20, .thinking = THINKING_OFF,
    .options = "[\"a\", \"no\", \"no idea\", \"more than the rows of one batch\"]"};

static struct engine_config configs[4];

static int start(void **state UNUSED)
{
    configs[0].model_path = client_write_model("plain.gguf", (struct tiny_model_options){0});
    configs[0].draft_path =
        client_write_model("ring.gguf", (struct tiny_model_options){.window = 32});
    configs[1].model_path = family_model_write(FAMILY_QWEN35);
    configs[2].model_path = family_model_write(FAMILY_LFM2);
    configs[3].model_path = family_model_write(FAMILY_GEMMA4);
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        configs[i].threads = 1;
        configs[i].context = 256;
    }
    return 0;
}

static struct engine_event await_done(struct engine *engine)
{
    struct engine_event event;
    do
        event = client_next_event(engine);
    while (event.kind != EVENT_DONE);
    return event;
}

static struct option_scores await_scores(struct engine *engine)
{
    const struct engine_event event = await_done(engine);
    assert_int_equal(event.done.stop, STOP_END_OF_TURN);
    assert_int_equal(event.done.option_scores->count, 4);
    return *event.done.option_scores;
}

static struct option_scores plain_scores(struct engine_config config)
{
    config.drafting = DRAFT_OFF;
    config.draft_path = NULL;
    struct engine *engine = client_open(config);
    client_submit(engine, request);
    const struct option_scores scores = await_scores(engine);
    engine_close(engine);
    return scores;
}

static void expect_scores(struct engine *engine, const struct option_scores *expected)
{
    const struct option_scores scores = await_scores(engine);
    assert_memory_equal(scores.logprobs, expected->logprobs, sizeof scores.logprobs);
}

UNIT_TEST(with_drafting_after_a_quick_start_an_idle_prefill_and_other_threads)
{
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        const struct option_scores expected = plain_scores(configs[i]);
        struct engine_config config = configs[i];
        config.quick_start = true;
        config.pinning = PIN_ALWAYS;
        struct engine *engine = client_open(config);
        struct error error;
        assert_int_not_equal(engine_prefill(engine, &request, 3), 0);
        assert_succeeds(engine_set_threads(engine, 2, &error), &error);
        await_done(engine);
        assert_int_not_equal(engine_prefill(engine, &request, 3), 0);
        assert_int_equal(await_done(engine).done.stop, STOP_MAX_TOKENS);
        for (size_t round = 0; round < 2; round++) {
            client_submit(engine, request);
            expect_scores(engine, &expected);
            assert_succeeds(engine_set_threads(engine, 1, &error), &error);
        }
        engine_close(engine);
    }
}

UNIT_TEST(in_small_batches_that_several_sequences_share)
{
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        const struct option_scores expected = plain_scores(configs[i]);
        struct engine_config config = configs[i];
        config.sequences = AT_ONCE;
        config.batch = 16;
        struct engine *engine = client_open(config);
        for (size_t sent = 0; sent <= AT_ONCE; sent++)
            client_submit(engine, request);
        for (size_t ended = 0; ended <= AT_ONCE; ended++)
            expect_scores(engine, &expected);
        engine_close(engine);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_drafting_after_a_quick_start_an_idle_prefill_and_other_threads),
        cmocka_unit_test(in_small_batches_that_several_sequences_share),
    };
    return cmocka_run_group_tests(tests, start, NULL);
}
