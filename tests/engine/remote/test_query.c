#include "engine/remote/query.h"
#include "tests/support/unit.h"

static void assert_field(const struct engine_request *request, const char *key, const char *wanted)
{
    json_t *query = query_create(request, "m", 0);
    char *text = json_dumps(json_object_get(query, key), JSON_COMPACT | JSON_ENCODE_ANY);
    assert_string_equal(text ? text : "absent", wanted);
    free(text);
    json_decref(query);
}

UNIT_TEST(thinking_is_taken_out_of_the_models_turns_only)
{
    const struct message messages[] = {{"user", "<think>a</think>b"},
                                       {"assistant", "<think>c</think>\n\nd"}};
    const struct engine_request request = {.messages = messages, .message_count = 2};
    assert_field(&request, "messages",
                 "[{\"role\":\"user\",\"content\":\"<think>a</think>b\"},"
                 "{\"role\":\"assistant\",\"content\":\"d\"}]");
    assert_field(&request, "continue_final_message", "absent");
}

UNIT_TEST(forced_text_is_a_last_message_to_continue)
{
    struct engine_request request = {.forced_text = "Well"};
    assert_field(&request, "messages", "[{\"role\":\"assistant\",\"content\":\"Well\"}]");
    assert_field(&request, "continue_final_message", "true");
    assert_field(&request, "add_generation_prompt", "false");
    request.text = "Oh. ";
    assert_field(&request, "prompt", "\"Oh. Well\"");
}

UNIT_TEST(thinking_is_asked_for_in_each_servers_words)
{
    struct engine_request request = {0};
    assert_field(&request, "chat_template_kwargs", "absent");
    assert_field(&request, "thinking_token_budget", "absent");
    request = (struct engine_request){.thinking = THINKING_ON, .thinking_budget = 9};
    assert_field(&request, "chat_template_kwargs", "{\"enable_thinking\":true}");
    assert_field(&request, "reasoning_effort", "absent");
    assert_field(&request, "thinking_token_budget", "9");
    assert_field(&request, "thinking_budget_tokens", "9");
    request.thinking = THINKING_OFF;
    assert_field(&request, "chat_template_kwargs", "{\"enable_thinking\":false}");
    assert_field(&request, "reasoning_effort", "\"none\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thinking_is_taken_out_of_the_models_turns_only),
        cmocka_unit_test(forced_text_is_a_last_message_to_continue),
        cmocka_unit_test(thinking_is_asked_for_in_each_servers_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
