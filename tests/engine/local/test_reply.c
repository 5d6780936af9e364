/* Replies that are begun for the model, that think, and that share a batch. */
#include "engine/chat/reply_parser.h"
#include "tests/support/client.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

static const struct message hello[] = {TEXT_MESSAGE("user", "hello")};

static struct engine_request asking(uint64_t seed, int64_t max_tokens)
{
    return (struct engine_request){hello, 1, .sampling = SAMPLING_DEFAULTS, .seed = seed,
                                   .max_tokens = max_tokens};
}

static struct engine_config tiny(const char *say)
{
    return (struct engine_config){
        .model_path = client_write_model("tiny.gguf", (struct tiny_model_options){.say = say})};
}

UNIT_TEST(a_reply_that_is_continued_is_the_one_that_was_not_stopped)
{
    struct engine *engine = client_open(tiny(NULL));
    struct heard whole = client_ask(engine, asking(1, 20));
    struct engine_request request = asking(1, 12);
    request.forced = whole.ids;
    request.forced_count = 8;
    request.forced_text = "ids come before text";
    struct heard continued = client_ask(engine, request);
    assert_true(whole.count == 20 && continued.forced_count == 8);
    assert_true(continued.probabilities[7] < 0);
    memcpy(continued.probabilities, whole.probabilities, 8 * sizeof(float));
    assert_same_reply(&continued, &whole);
    assert_int_equal(continued.prompt_tokens, whole.prompt_tokens);
    engine_close(engine);
}

UNIT_TEST(a_beginning_may_be_text_or_end_the_turn_but_not_be_unknown)
{
    struct engine *engine = client_open(tiny(NULL));
    struct engine_request request = asking(1, 0);
    request.forced_text = "é<|im_end|>";
    struct heard heard = client_ask(engine, request);
    assert_string_equal(heard.text, request.forced_text);
    assert_true(heard.forced_count == strlen(heard.text) && heard.stop == STOP_MAX_TOKENS);

    request.forced = (const int32_t[]){'a', TINY_TURN_END};
    request.forced_count = 2;
    heard = client_ask(engine, request);
    assert_true(heard.count == 1 && heard.stop == STOP_END_OF_TURN);
    request.forced = (const int32_t[]){'a', -1};
    assert_int_equal(client_ask(engine, request).stop, STOP_FAILED);
    engine_close(engine);
}

UNIT_TEST(tokens_are_spelled_as_text)
{
    struct engine *engine = client_open(tiny("x"));
    struct engine_request request = asking(0, 0);
    request.forced = (const int32_t[]){0xE2, 0, TINY_TURN_START, 'q'};
    request.forced_count = 4;
    client_submit(engine, request);
    const char *spellings[] = {"<0xE2>", "<0x00>", "<|im_start|>", "q"};
    for (size_t i = 0; i < COUNT_OF(spellings);) {
        struct engine_event event = client_next_event(engine);
        if (event.kind == EVENT_TOKEN)
            assert_string_equal(event.token.chosen.text, spellings[i++]);
    }
    size_t count = 0;
    assert_true(engine_count_tokens(engine, "<|im_end|>", &count));
    assert_int_equal(count, strlen("<|im_end|>"));
    engine_close(engine);
}

UNIT_TEST(a_budget_ends_the_thinking_and_nothing_else)
{
    struct engine *engine = client_open(tiny(NULL));
    struct engine_request request = asking(3, 30);
    request.reasoning_budget = 5;
    assert_int_equal(client_ask(engine, request).forced_count, 0);
    request.forced_text = "\n<think>ab";
    struct heard heard = client_ask(engine, request);
    const char *end = "\n</think>\n\n";
    size_t first = strlen(request.forced_text) + 3;
    for (size_t i = 0; end[i]; i++)
        assert_int_equal(heard.ids[first + i], end[i]);
    assert_int_equal(heard.forced_count, strlen(request.forced_text) + strlen(end));
    assert_false(reply_parse(span_of(heard.text)).reasoning_open);
    engine_close(engine);
}

UNIT_TEST(with_thinking_off_a_thought_is_closed_as_soon_as_it_opens)
{
    struct engine *engine = client_open(tiny(NULL));
    struct engine_request request = asking(3, 30);
    request.thinking = THINKING_OFF;
    assert_int_equal(client_ask(engine, request).forced_count, 0);
    request.forced_text = "<think>";
    assert_contains(client_ask(engine, request).text, "<think>\n</think>\n\n");
    engine_close(engine);
}

UNIT_TEST(a_huge_prompt_is_not_rendered_to_be_counted_or_refused)
{
    const char template[] = "{{ raise_exception('rendered') if messages[-1].content[9999:] }}"
                            "{% for m in messages %}{{ m.content }}{% endfor %}";
    struct engine_config config = tiny(NULL);
    config.template_path = scratch_write("refuses.jinja", template, strlen(template));
    struct engine *engine = client_open(config);
    struct buffer huge = {0};
    buffer_printf(&huge, "%2000000s", "hm");
    const struct message_part parts[] = {{PART_REASONING, .text = huge.data},
                                         {PART_TEXT, .text = "so"}};
    struct message messages[] = {
        TEXT_MESSAGE("user", "a"), {"assistant", parts, 2}, TEXT_MESSAGE("user", "b")};
    struct engine_request request = {messages, 3, .sampling = SAMPLING_DEFAULTS};
    size_t count = 0;
    assert_true(engine_count_prompt(engine, &request, &count) && count == strlen("asob"));
    messages[2] = (struct message)TEXT_MESSAGE("user", huge.data);
    assert_true(engine_count_prompt(engine, &request, &count) && count > TINY_DEFAULT_CONTEXT);
    assert_int_equal(client_ask(engine, request).stop, STOP_PROMPT_TOO_LONG);
    buffer_free(&huge);
    engine_close(engine);
}

UNIT_TEST(a_thought_that_the_template_opens_is_part_of_the_reply)
{
    const char template[] = "{{ messages[0].content }}{{ '<think>\\n' if enable_thinking }}";
    struct engine_config config = tiny("why</think> so");
    config.template_path = scratch_write("thinks.jinja", template, strlen(template));
    struct engine *engine = client_open(config);
    struct engine_request request = asking(0, -1);
    assert_string_equal(client_ask(engine, request).text, "why</think> so");
    request.thinking = THINKING_ON;
    struct heard heard = client_ask(engine, request);
    assert_string_equal(heard.text, "<think>\nwhy</think> so");
    request.forced_text = "<think>\nhm";
    request.max_tokens = 0;
    assert_string_equal(client_ask(engine, request).text, request.forced_text);
    engine_close(engine);
}

UNIT_TEST(replies_in_one_batch_are_those_made_alone)
{
    enum { COUNT = 7 };
    static struct heard alone[COUNT], together[COUNT];
    struct engine_request requests[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        requests[i] = asking(i, 3 + 5 * (int64_t)i);
        requests[i].sampling.repeat_penalty = i % 2 ? 1.3F : 1;
        requests[i].text = i % 3 ? NULL : "one two one two one two";
    }
    struct engine_config config = tiny(NULL);
    config.drafting = DRAFT_OFF;
    struct engine *engine = client_open(config);
    client_ask_all(engine, requests, COUNT, alone);
    engine_close(engine);
    for (size_t batch = 2; batch <= 64; batch *= 32) {
        engine =
            client_open((struct engine_config){config.model_path, .sequences = 5, .batch = batch});
        client_ask_all(engine, requests, COUNT, together);
        for (size_t i = 0; i < COUNT; i++)
            assert_same_reply(&alone[i], &together[i]);
        engine_close(engine);
    }
}

UNIT_TEST(requests_run_side_by_side_and_each_finds_its_cache_again)
{
    const struct tiny_model_options endless = {.say = "on and ", .loop = true};
    struct engine *engine = client_open(
        (struct engine_config){client_write_model("loop.gguf", endless), .sequences = 2});
    struct engine_request requests[] = {asking(0, -1), asking(0, 3)};
    requests[0].text = "first prompt";
    requests[1].text = "second prompt";
    uint64_t first = client_submit(engine, requests[0]);
    client_submit(engine, requests[1]);
    for (uint64_t expected = first + 1; expected >= first;) {
        struct engine_event event = client_next_event(engine);
        if (event.kind == EVENT_DONE) {
            assert_int_equal(event.request, expected--);
            engine_cancel(engine, first);
        }
    }
    for (size_t i = 2; i-- > 0;) {
        requests[i].max_tokens = 1;
        assert_int_equal(client_ask(engine, requests[i]).reused_tokens,
                         strlen(requests[i].text) - 1);
    }
    engine_close(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reply_that_is_continued_is_the_one_that_was_not_stopped),
        cmocka_unit_test(a_beginning_may_be_text_or_end_the_turn_but_not_be_unknown),
        cmocka_unit_test(tokens_are_spelled_as_text),
        cmocka_unit_test(a_budget_ends_the_thinking_and_nothing_else),
        cmocka_unit_test(with_thinking_off_a_thought_is_closed_as_soon_as_it_opens),
        cmocka_unit_test(a_huge_prompt_is_not_rendered_to_be_counted_or_refused),
        cmocka_unit_test(a_thought_that_the_template_opens_is_part_of_the_reply),
        cmocka_unit_test(replies_in_one_batch_are_those_made_alone),
        cmocka_unit_test(requests_run_side_by_side_and_each_finds_its_cache_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
