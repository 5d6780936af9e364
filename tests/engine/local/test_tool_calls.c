/* Replies that call tools, through the whole engine. */
#include "engine/grammar/grammar.h"
#include "tests/support/call_templates.h"
#include "tests/support/client.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

#define BARE_CALL "{\"name\": \"f\", \"arguments\": {\"s\": \"é\"}}"
#define CALL "<tool_call>\n" BARE_CALL "\n</tool_call>"
#define HEARD_CALL "f{\"s\": \"é\"}"

static const struct message hello[] = {TEXT_MESSAGE("user", "hello")};

static const char tools[] =
    "[{\"name\": \"f\", \"parameters\": {\"properties\": {\"s\": {\"type\": \"string\"},"
    " \"n\": {\"type\": \"integer\"}, \"u\": {\"type\": [\"string\", \"null\"]}}}},"
    " {\"name\": \"fg\", \"parameters\": {\"required\": [\"e\"], \"additionalProperties\": false,"
    " \"properties\": {\"e\": {\"enum\": [\"a\\nb\", \"'\", 7, [true]]}}}},"
    " {\"name\": \"odd\", \"parameters\": {\"type\": 5, \"$ref\": \"http://example.invalid\"}}]";

static struct engine_config tiny(const char *template, struct tiny_model_options options)
{
    return (struct engine_config){.model_path = client_write_model("tiny.gguf", options),
                                  .template_path =
                                      scratch_write("t.jinja", template, strlen(template))};
}

static struct engine *open_saying(const char *template, const char *say)
{
    bool has_control = say && strchr(say, '|');
    return client_open(tiny(template, (struct tiny_model_options){say, .control = has_control}));
}

static struct engine_request asking(uint64_t seed)
{
    return (struct engine_request){
        hello, 1, .sampling = SAMPLING_DEFAULTS, .seed = seed, .max_tokens = 200, .tools = tools};
}

/* The reply is this text, a byte to a token, and then the end of the turn. */
static struct heard replay(struct engine *engine, struct engine_request request, const char *text)
{
    int32_t ids[HEARD_TOKENS_MAX];
    for (; *text; text++)
        ids[request.forced_count++] = (unsigned char)*text;
    ids[request.forced_count++] = TINY_TURN_END;
    request.forced = ids;
    return client_ask(engine, request);
}

UNIT_TEST(every_syntax_is_parsed)
{
    static const struct {
        const char *template, *reply, *calls;
    } cases[] = {
        {HERMES_TEMPLATE, CALL "\n" CALL, HEARD_CALL HEARD_CALL},
        {HERMES_TEMPLATE, "<think>Hm.</think>\n" BARE_CALL, HEARD_CALL},
        {HERMES_TEMPLATE, "<tool_call>{\"name\":\"odd\",\"arguments\":{\"x\":1}}</tool_call>",
         "odd{\"x\":1}"},
        {XML_TEMPLATE,
         "<tool_call>\n<function=f>\n<parameter=n>\n1\n</parameter>\n<parameter=s>\n1\n</p\"\n"
         "</parameter>\n<parameter=u>\nnul\n</parameter>\n<parameter=x>\n[{\"a\": None}]\n"
         "</parameter>\n<parameter=y>\nTrue</parameter>\n</function>\n</tool_call>",
         "f{\"n\":1,\"s\":\"1\\n</p\\\"\",\"u\":\"nul\",\"x\":[{\"a\": null}],\"y\":true}"},
        {NEMO_TEMPLATE,
         "[TOOL_CALLS][{\"name\": \"f\", \"arguments\": {}, \"id\": \"a1b2c3d4e\"}, "
         "{\"name\": \"fg\", \"arguments\": {\"e\": 7}}]",
         "f{}fg{\"e\": 7}"},
        {MINISTRAL_TEMPLATE, "[TOOL_CALLS]f[ARGS]{\"n\": 1}[TOOL_CALLS]f[ARGS]{}",
         "f{\"n\": 1}f{}"},
        {SMALL_TEMPLATE, "[TOOL_CALLS]f[CALL_ID]a1b2c3d4e[ARGS]{}", "f{}"},
        {GRANITE_TEMPLATE, "<|tool_call|>[{\"name\": \"f\", \"arguments\": {}}]", "f{}"},
        {GEMMA_TEMPLATE, "<|tool_call>call:f{s:<|\"|><|\"x<|\"|>,x:[1,{k:true}]}<tool_call|>",
         "f{\"s\":\"<|\\\"x\",\"x\":[1,{\"k\":true}]}"},
        {HARMONY_TEMPLATE, "<|channel|>commentary to=functions.f <|constrain|>json<|message|>{}",
         "f{}"},
        {LFM_TEMPLATE, "<|tool_call_start|>[f(s='\\'\"\\n', x={'k': False}), f()]<|tool_call_end|>",
         "f{\"s\":\"'\\\"\\n\", \"x\":{\"k\": false}}f{}"},
        {LLAMA_TEMPLATE, "{\"name\": \"f\", \"parameters\": {\"n\": 1}}", "f{\"n\": 1}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct engine *engine = open_saying(cases[i].template, NULL);
        assert_true(engine_info(engine)->calls_tools);
        struct heard heard = replay(engine, asking(1), cases[i].reply);
        assert_string_equal(heard.calls, cases[i].calls);
        assert_int_equal(heard.stop, STOP_TOOL_CALLS);
        engine_close(engine);
    }
}

/* The weights are random, so only the mask makes a call of what they say. */
UNIT_TEST(noise_becomes_a_valid_call_in_every_notation_with_or_without_drafts)
{
    static const char *const cases[][2] = {
        {HERMES_TEMPLATE, "<tool_call>\n{\"name\": \"fg"},
        {XML_TEMPLATE, "<tool_call>\n<function=fg"},
        {GEMMA_TEMPLATE, "<|tool_call>call:fg"},
        {LFM_TEMPLATE, "<|tool_call_start|>[fg"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct engine_config config = tiny(cases[i][0], (struct tiny_model_options){0});
        struct engine *drafting = client_open(config);
        config.drafting = DRAFT_OFF;
        struct engine *plain = client_open(config);
        size_t whole = 0;
        for (uint64_t seed = 0; seed < 6; seed++) {
            struct engine_request request = asking(seed);
            request.tools =
                "[{\"name\": \"fg\", \"parameters\": {\"additionalProperties\": false,"
                " \"required\": [\"e\"], \"properties\": {\"e\": {\"const\": [\"'\\n\", true]}}}}]";
            request.forced_text = cases[i][1];
            struct heard a = client_ask(drafting, request), b = client_ask(plain, request);
            assert_same_reply(&a, &b);
            assert_true(a.stop == STOP_TOOL_CALLS || (a.stop == STOP_MAX_TOKENS && !*a.calls));
            if (a.stop == STOP_TOOL_CALLS) {
                json_auto_t *first = json_loads(a.calls + 2, JSON_DISABLE_EOF_CHECK, NULL);
                json_auto_t *only = json_pack("{s[sb]}", "e", "'\n", true);
                assert_true(json_equal(first, only));
                whole++;
            }
        }
        assert_true(whole > 0);
        engine_close(drafting);
        engine_close(plain);
    }
}

UNIT_TEST(what_only_looks_like_a_call_stays_text)
{
    static const char *const cases[][2] = {
        {HERMES_TEMPLATE, "a <tool <<tool_cal"},
        {HERMES_TEMPLATE, "I use <tool_call> tags."},
        {HERMES_TEMPLATE, "Like so:\n" BARE_CALL},
        {HERMES_TEMPLATE, "{\"name\": \"f\", \"age\": 3}"},
        {HERMES_TEMPLATE, "Like so:\n```\n" CALL "\n```"},
        {HERMES_TEMPLATE, "<think>\nI could write " CALL ", or\n<tool_call>\nso</think>No."},
        {LLAMA_TEMPLATE, "{\"name\": \"f\", \"age\": 3}"},
        {LLAMA_TEMPLATE, "{\"name\": \"Ada\", \"parameters\": {}}"},
        {LLAMA_TEMPLATE, "See {\"name\": \"f\", \"parameters\": {}}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct engine *engine = open_saying(cases[i][0], NULL);
        struct heard heard = replay(engine, asking(1), cases[i][1]);
        assert_string_equal(heard.text, cases[i][1]);
        assert_true(heard.stop == STOP_END_OF_TURN && heard.call_token_count == 0);
        engine_close(engine);
    }
}

UNIT_TEST(a_call_closes_the_reasoning_and_ignores_stop_strings)
{
    struct engine *engine = open_saying(HERMES_TEMPLATE, "<think>\nHm.\n" CALL);
    struct engine_request request = asking(1);
    request.stops = &(struct stop_list){.count = 1, .texts = {"name"}};
    struct heard heard = client_ask(engine, request);
    assert_string_equal(heard.text, "<think>\nHm.\n</think>\n\n");
    assert_string_equal(heard.calls, HEARD_CALL);

    request.tools = NULL;
    heard = client_ask(engine, request);
    assert_string_equal(heard.text, "<think>\nHm.\n<tool_call>\n{\"");
    engine_close(engine);
}

UNIT_TEST(a_call_that_is_cut_short_is_withheld_and_can_be_continued)
{
    struct engine *engine = open_saying(HERMES_TEMPLATE, "Wait.\n" CALL);
    struct heard whole = client_ask(engine, asking(1));
    assert_string_equal(whole.text, "Wait.\n");
    for (size_t count = 1; count <= whole.count; count++) {
        struct engine_request request = asking(1);
        request.max_tokens = (int64_t)count;
        struct heard cut = client_ask(engine, request);
        assert_true(cut.stop == STOP_MAX_TOKENS && !*cut.calls);
        request = asking(1);
        request.forced = cut.ids;
        request.forced_count = count;
        struct heard continued = client_ask(engine, request);
        assert_string_equal(continued.text, whole.text);
        assert_string_equal(continued.calls, HEARD_CALL);
    }
    engine_close(engine);
}

UNIT_TEST(a_wrong_name_a_wrong_type_and_a_result_of_its_own_are_refused)
{
    static const char *const replies[] = {
        "<tool_call>\n{\"name\": \"g",
        "<tool_call>\n{\"name\": \"f\", \"arguments\": {\"n\": \"",
        "<tool_call>\n{\"name\": \"odd\", \"arguments\": [",
        CALL "\n<tool_response>",
    };
    struct engine *engine = open_saying(HERMES_TEMPLATE, NULL);
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        struct heard heard = replay(engine, asking(1), replies[i]);
        assert_true(heard.stop == STOP_FAILED && !*heard.calls);
        assert_contains(heard.error.message, "does not fit the tools");
    }
    engine_close(engine);
}

UNIT_TEST(a_marker_that_is_a_control_token_cannot_be_spelled)
{
    struct engine *engine = open_saying(MINISTRAL_TEMPLATE, "So|[TOOL_CALLS]|fg|[ARGS]|{\"e\": 7}");
    struct heard heard = client_ask(engine, asking(1));
    assert_string_equal(heard.text, "So");
    assert_string_equal(heard.calls, "fg{\"e\": 7}");
    assert_string_equal(replay(engine, asking(1), "[TOOL_CALLS]f[ARGS]{}").text,
                        "[TOOL_CALLS]f[ARGS]{}");
    engine_close(engine);
}

UNIT_TEST(with_a_format_the_reply_is_calls_or_an_answer)
{
    static const struct {
        const char *template, *say, *text, *calls;
    } cases[] = {
        {HERMES_TEMPLATE, CALL, "", HEARD_CALL},
        {HERMES_TEMPLATE, "{\"name\": \"<tool_call>\"}", "{\"name\": \"<tool_call>\"}", ""},
        {LLAMA_TEMPLATE, "{\"name\": \"f\", \"parameters\": {\"n\": 12}}", "", "f{\"n\": 12}"},
        {LLAMA_TEMPLATE, "{\"name\": \"fox\"}", "{\"name\": \"fox\"}", ""},
    };
    struct engine_request request = asking(1);
    request.format = (struct response_format){
        RESPONSE_JSON,
        "{\"type\": \"object\", \"properties\": {\"name\": {}}, \"additionalProperties\": false}"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct engine *engine = open_saying(cases[i].template, cases[i].say);
        struct heard heard = client_ask(engine, request);
        assert_string_equal(heard.text, cases[i].text);
        assert_string_equal(heard.calls, cases[i].calls);
        assert_true(stop_is_ordinary(heard.stop) && !*heard.error.message);
        engine_close(engine);
    }
}

/* The weights are random, so only the mask makes a call of what they say. */
UNIT_TEST(a_required_call_comes_in_every_syntax)
{
    static const char *const templates[] = {
        HERMES_TEMPLATE,  XML_TEMPLATE,   NEMO_TEMPLATE,    MINISTRAL_TEMPLATE, SMALL_TEMPLATE,
        GRANITE_TEMPLATE, GEMMA_TEMPLATE, HARMONY_TEMPLATE, LFM_TEMPLATE,       LLAMA_TEMPLATE,
    };
    struct engine_request request = asking(1);
    request.tools = "[{\"name\": \"a\"},"
                    " {\"name\": \"b\", \"parameters\": {\"additionalProperties\": false}}]";
    request.tool_choice = TOOL_CHOICE_REQUIRED;
    request.tool_name = "b";
    for (size_t i = 0; i < COUNT_OF(templates); i++) {
        struct engine *engine = open_saying(templates[i], NULL);
        struct heard heard = client_ask(engine, request);
        assert_int_equal(heard.stop, STOP_TOOL_CALLS);
        assert_true(*heard.calls == 'b' && strrchr(heard.calls, 'b') == heard.calls &&
                    !*heard.text);
        engine_close(engine);
    }
}

UNIT_TEST(a_required_call_follows_free_reasoning_and_needs_its_tool)
{
    struct engine *engine = open_saying(HERMES_TEMPLATE, "<think>Hm.</think>\nNo, I will not.");
    struct engine_request request = asking(1);
    request.thinking = THINKING_ON;
    request.tools = "[{\"name\": \"b\", \"parameters\": {\"additionalProperties\": false}}]";
    request.tool_choice = TOOL_CHOICE_REQUIRED;
    request.single_call = true;
    struct heard heard = client_ask(engine, request);
    assert_contains(heard.text, "<think>Hm.");
    assert_true(heard.stop == STOP_TOOL_CALLS && !strstr(heard.text, "No"));
    request.tool_name = "c";
    assert_contains(client_ask(engine, request).error.message, "c, is not among the tools");
    request.tools = NULL;
    assert_contains(client_ask(engine, request).error.message, "there are no tools");
    engine_close(engine);
}

UNIT_TEST(calls_can_be_forbidden_or_limited_to_one_with_the_same_prompt)
{
    struct engine *engine = open_saying(MINISTRAL_TEMPLATE, "So|[TOOL_CALLS]|fg|[ARGS]|{\"e\": 7}");
    struct engine_request request = asking(1);
    const struct heard called = client_ask(engine, request);
    assert_string_equal(called.calls, "fg{\"e\": 7}");
    request.tool_choice = TOOL_CHOICE_NONE;
    const struct heard forbidden = client_ask(engine, request);
    assert_true(forbidden.call_token_count == 0 && forbidden.prompt_tokens == called.prompt_tokens);
    for (size_t i = 0; i < forbidden.count; i++)
        assert_int_not_equal(forbidden.ids[i], called.ids[called.count - called.call_token_count]);
    engine_close(engine);

    engine = open_saying(HERMES_TEMPLATE, NULL);
    assert_string_equal(replay(engine, request, CALL).text, CALL);
    request = asking(1);
    request.single_call = true;
    assert_string_equal(replay(engine, request, CALL).calls, HEARD_CALL);
    assert_contains(replay(engine, request, CALL CALL).error.message, "does not fit the tools");
    engine_close(engine);
}

#define THREE_WAYS                                                          \
    "{\"anyOf\": [{\"type\": \"array\", \"items\": {\"pattern\": \"^a\"}}," \
    " {\"type\": \"array\", \"items\": {\"pattern\": \"^.b\"}},"            \
    " {\"type\": \"array\", \"items\": {\"pattern\": \"^..c\"}}]}"

UNIT_TEST(a_request_can_limit_the_readings_of_arguments_and_of_an_answer)
{
    static const char *const replies[] = {
        "<tool_call>{\"name\": \"f\", \"arguments\": {\"x\": [\"abc\"]}}</tool_call>", "[\"abc\"]"};
    struct engine *engine = open_saying(HERMES_TEMPLATE, NULL);
    struct engine_request request = asking(1);
    request.tools =
        "[{\"name\": \"f\", \"parameters\": {\"properties\": {\"x\": " THREE_WAYS "}}}]";
    request.format = (struct response_format){RESPONSE_JSON, THREE_WAYS};
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        request.most_branches = 0;
        assert_true(stop_is_ordinary(replay(engine, request, replies[i]).stop));
        request.most_branches = 2;
        assert_contains(replay(engine, request, replies[i]).error.message, "too ambiguous");
    }
    engine_close(engine);
}

UNIT_TEST(a_model_without_a_syntax_refuses_tools)
{
    struct engine *engine = open_saying("{{ messages }}{{ tools }}", NULL);
    assert_false(engine_info(engine)->calls_tools);
    struct heard heard = client_ask(engine, asking(1));
    assert_int_equal(heard.stop, STOP_FAILED);
    assert_contains(heard.error.message, "no syntax for tool calls");
    engine_close(engine);
}

UNIT_TEST(a_round_with_a_sliding_window_goes_on_from_the_last_result)
{
    char result[301] = {0};
    memset(result, 'r', sizeof result - 1);
    const struct message call = {"assistant",
                                 &(struct message_part){PART_TOOL_CALL, "{}", "f", "1"}, 1};
    const struct message answer = {"tool",
                                   &(struct message_part){PART_TOOL_RESULT, result, "f", "1"}, 1};
    struct engine *engine = client_open(
        tiny(HERMES_TEMPLATE, (struct tiny_model_options){"ab", .loop = true, .window = 16}));
    struct engine_request request = asking(1);
    request.messages = (const struct message[]){hello[0], call, answer, call, answer};
    request.message_count = 3;
    request.max_tokens = 400;
    size_t first = client_ask(engine, request).prompt_tokens;
    request.message_count = 5;
    request.max_tokens = 1;
    assert_in_range(client_ask(engine, request).reused_tokens, first - 1, first);
    engine_close(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_syntax_is_parsed),
        cmocka_unit_test(noise_becomes_a_valid_call_in_every_notation_with_or_without_drafts),
        cmocka_unit_test(what_only_looks_like_a_call_stays_text),
        cmocka_unit_test(a_call_closes_the_reasoning_and_ignores_stop_strings),
        cmocka_unit_test(a_call_that_is_cut_short_is_withheld_and_can_be_continued),
        cmocka_unit_test(a_wrong_name_a_wrong_type_and_a_result_of_its_own_are_refused),
        cmocka_unit_test(a_marker_that_is_a_control_token_cannot_be_spelled),
        cmocka_unit_test(with_a_format_the_reply_is_calls_or_an_answer),
        cmocka_unit_test(a_required_call_comes_in_every_syntax),
        cmocka_unit_test(a_required_call_follows_free_reasoning_and_needs_its_tool),
        cmocka_unit_test(calls_can_be_forbidden_or_limited_to_one_with_the_same_prompt),
        cmocka_unit_test(a_request_can_limit_the_readings_of_arguments_and_of_an_answer),
        cmocka_unit_test(a_model_without_a_syntax_refuses_tools),
        cmocka_unit_test(a_round_with_a_sliding_window_goes_on_from_the_last_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
