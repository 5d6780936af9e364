/* The engine through its rings, as a client uses it. */
#include <unistd.h>

#include "tests/support/client.h"
#include "tests/support/unit.h"

#define SAYING "Grüße, 世界! "

static const struct message hello[] = {
    TEXT_MESSAGE("user", "hello"), TEXT_MESSAGE("assistant", "hi"), TEXT_MESSAGE("user", "again")};

static struct engine *open_engine(struct tiny_model_options options)
{
    return client_open(
        (struct engine_config){client_write_model("tiny.gguf", options), .threads = 2});
}

static uint64_t submit(struct engine *engine, size_t messages, int64_t max_tokens)
{
    return client_submit(engine, (struct engine_request){hello, messages, .max_tokens = max_tokens,
                                                         .sampling = SAMPLING_DEFAULTS});
}

/* Events up to one of this kind, which is returned. Their text is appended. */
static struct engine_event await(struct engine *engine, enum engine_event_kind kind,
                                 struct buffer *text)
{
    for (;;) {
        struct engine_event event = client_next_event(engine);
        if (event.kind == EVENT_TEXT && text)
            buffer_append_text(text, event.text);
        if (event.kind == kind)
            return event;
    }
}

UNIT_TEST(replies_and_reuses_the_common_prefix)
{
    struct engine *engine = open_engine((struct tiny_model_options){.say = SAYING});
    struct buffer text = {0};
    uint64_t id = submit(engine, 1, -1);
    struct engine_event first = await(engine, EVENT_DONE, &text);
    assert_string_equal(buffer_text(&text), SAYING);
    assert_true(first.request == id && first.done.stop == STOP_END_OF_TURN);
    assert_int_equal(first.reused_tokens, 0);

    submit(engine, 3, 0);
    struct engine_event longer = await(engine, EVENT_DONE, NULL);
    assert_true(longer.done.stop == STOP_MAX_TOKENS && longer.reply_tokens == 0);
    assert_int_equal(longer.reused_tokens, first.prompt_tokens);

    submit(engine, 1, -1);
    struct engine_event token = await(engine, EVENT_TOKEN, NULL);
    assert_int_equal(token.reused_tokens, first.prompt_tokens - 1);
    assert_int_equal(token.token.chosen.id, token.token.likeliest[0].id);
    assert_true(token.token.chosen.probability > 0.9F && token.token.latency > 0);
    buffer_free(&text);
    engine_close(engine);
}

UNIT_TEST(a_slow_client_loses_no_text)
{
    struct engine *engine =
        open_engine((struct tiny_model_options){.say = SAYING, .loop = true, .context = 330});
    struct buffer text = {0};
    submit(engine, 1, -1);
    for (int tries = 0; !engine_is_blocked(engine); tries++) {
        assert_true(tries < 300000);
        usleep(1000);
    }
    struct engine_event done = await(engine, EVENT_DONE, &text);
    assert_int_equal(done.done.stop, STOP_CONTEXT_FULL);
    assert_int_equal(done.prompt_tokens + done.reply_tokens, 330 + 1);
    assert_true(text.size >= 2 * done.reply_tokens - 2);
    for (size_t at = 0; at + strlen(SAYING) < text.size; at += strlen(SAYING))
        assert_memory_equal(text.data + at, SAYING, strlen(SAYING));
    buffer_free(&text);
    engine_close(engine);
}

static void await_done(struct engine *engine, uint64_t id, enum engine_stop stop)
{
    struct engine_event done = await(engine, EVENT_DONE, NULL);
    assert_int_equal(done.request, id);
    assert_int_equal(done.done.stop, stop);
}

/* The first reply is longer than the event ring, so it runs until it is cancelled. */
UNIT_TEST(cancelling_ends_that_request_only_whether_queued_or_running)
{
    struct engine *engine = open_engine((struct tiny_model_options){.say = SAYING, .loop = true});
    uint64_t running = submit(engine, 1, -1), spared = submit(engine, 1, 2);
    uint64_t queued = submit(engine, 3, -1);
    await(engine, EVENT_TOKEN, NULL);
    engine_cancel(engine, queued);
    struct engine_event event;
    assert_true(engine_next_event(engine, &event) && event.kind == EVENT_DONE);
    assert_true(event.request == queued && event.done.stop == STOP_CANCELLED);
    engine_cancel(engine, running);
    await_done(engine, running, STOP_CANCELLED);
    engine_cancel(engine, running);
    await_done(engine, spared, STOP_MAX_TOKENS);
    engine_close(engine);
}

UNIT_TEST(a_full_queue_refuses_requests_until_one_ends)
{
    struct engine *engine = open_engine((struct tiny_model_options){.say = SAYING});
    for (size_t i = 0; i < ENGINE_MAX_REQUESTS; i++)
        submit(engine, 1, 1);
    struct error error;
    assert_int_equal(engine_submit(engine, &(struct engine_request){.text = "a"}, &error), 0);
    assert_contains(error.message, "512 requests");
    await_done(engine, 1, STOP_MAX_TOKENS);
    assert_int_equal(submit(engine, 1, 1), ENGINE_MAX_REQUESTS + 1);
    engine_close(engine);
}

UNIT_TEST(a_prompt_that_does_not_fit_runs_nothing)
{
    struct engine *engine = open_engine((struct tiny_model_options){.say = SAYING, .context = 40});
    submit(engine, 3, -1);
    submit(engine, 1, 1);
    struct engine_event done = await(engine, EVENT_DONE, NULL);
    assert_int_equal(done.done.stop, STOP_PROMPT_TOO_LONG);
    assert_contains(done.done.error.message, "holds 40");
    done = await(engine, EVENT_DONE, NULL);
    assert_true(done.done.stop == STOP_MAX_TOKENS && done.reused_tokens == 0);
    engine_close(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replies_and_reuses_the_common_prefix),
        cmocka_unit_test(a_slow_client_loses_no_text),
        cmocka_unit_test(cancelling_ends_that_request_only_whether_queued_or_running),
        cmocka_unit_test(a_full_queue_refuses_requests_until_one_ends),
        cmocka_unit_test(a_prompt_that_does_not_fit_runs_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
