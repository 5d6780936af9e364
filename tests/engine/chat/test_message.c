#include "tests/support/unit.h"

#include "engine/chat/message.h"

/* The text is JSON with single quotes. */
static json_t *parse(const char *text)
{
    struct buffer json = {0};
    for (; *text; text++)
        buffer_append(&json, *text == '\'' ? "\"" : text, 1);
    json_t *parsed = json_loads(buffer_text(&json), JSON_ALLOW_NUL, NULL);
    assert_non_null(parsed);
    buffer_free(&json);
    return parsed;
}

static bool read_list(const char *text, struct message_list *list, struct error *error)
{
    json_t *json = parse(text);
    bool read = message_list_read(list, json, error);
    json_decref(json);
    return read;
}

static void assert_json(const struct message_list *list, enum message_form form, const char *text)
{
    json_t *found = messages_to_json(list->items, list->count, form), *expected = parse(text);
    assert_true(json_equal(found, expected));
    json_decref(found);
    json_decref(expected);
}

#define ROUND(content, arguments)                                                               \
    "[{'role': 'assistant', 'content': " content ", 'reasoning_content': 'hm', 'tool_calls': [" \
    "{'id': '1', 'type': 'function', 'function': {'name': 'f', 'arguments': " arguments "}},"   \
    "{'type': 'function', 'function': {'name': 'g', 'arguments': " arguments "}}]},"            \
    "{'role': 'tool', 'content': '9', 'tool_call_id': '1', 'name': 'f'}]"
#define AS_OBJECT "{'b': 1, 'a': [true]}"
#define AS_STRING "'{\\'b\\': 1, \\'a\\': [true]}'"

UNIT_TEST(arguments_are_a_string_for_a_server_and_an_object_for_a_template)
{
    const char *const forms[] = {ROUND("null", AS_OBJECT), ROUND("''", AS_STRING)};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct message_list list = {0};
        struct error error;
        assert_succeeds(read_list(forms[i], &list, &error), &error);
        assert_int_equal(list.items[0].parts[0].kind, PART_REASONING);
        assert_int_equal(list.items[0].parts[3].kind, PART_TOOL_CALL);
        assert_int_equal(list.items[1].parts[0].kind, PART_TOOL_RESULT);
        assert_json(&list, MESSAGES_FOR_API, ROUND("''", AS_STRING));
        assert_json(&list, MESSAGES_FOR_TEMPLATE, ROUND("''", AS_OBJECT));
        message_list_free(&list);
    }
}

UNIT_TEST(only_a_template_gets_bytes_that_are_not_utf8)
{
    const struct message_part parts[] = {{PART_TEXT, .text = "a"}, {PART_TEXT, .text = "\xFF"}};
    struct message_list list = {0};
    message_list_add(&list, (struct message){"user", parts, COUNT_OF(parts)});
    assert_json(&list, MESSAGES_FOR_API, "[{'role': 'user', 'content': 'a\\uFFFD'}]");
    json_t *json = messages_to_json(list.items, list.count, MESSAGES_FOR_TEMPLATE);
    assert_string_equal(json_string_value(json_object_get(json_array_get(json, 0), "content")),
                        "a\xFF");
    json_decref(json);
    message_list_free(&list);
}

UNIT_TEST(a_bad_message_is_named)
{
    const char *const cases[][2] = {
        {ROUND("''", "'{cut'"), "message 1 has a tool call whose \"arguments\" are not"},
        {ROUND("''", "[1]"), "\"arguments\" are not a JSON object"},
        {ROUND("7", "{}"), "\"content\" that is not a string"},
        {"[{'role': 'assistant', 'tool_calls': {}}]", "not an array"},
        {"[{'role': 'assistant', 'tool_calls': [7]}]", "without a \"function\""},
        {"[{'role': 'assistant', 'tool_calls': []}]", "has no \"content\""},
        {"[{'role': 'tool', 'content': '', 'tool_call_id': 'a\\u0000'}]", "NUL"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct message_list list = {0};
        struct error error;
        assert_false(read_list(cases[i][0], &list, &error));
        assert_contains(error.message, cases[i][1]);
        message_list_free(&list);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arguments_are_a_string_for_a_server_and_an_object_for_a_template),
        cmocka_unit_test(only_a_template_gets_bytes_that_are_not_utf8),
        cmocka_unit_test(a_bad_message_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
