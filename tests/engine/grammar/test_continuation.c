#include "tests/support/unit.h"

#include "engine/grammar/continuation.h"
#include "tests/support/grammar_check.h"

static const char person[] =
    "{'type': 'object', 'properties': {'name': {'type': 'string'}, 'home': {'type': 'object', "
    "'properties': {'city': {'enum': ['Paris', 'Parma', 'Rome']}}, 'required': ['city'], "
    "'additionalProperties': false}, 'age': {'type': 'integer'}}, "
    "'required': ['name', 'home', 'age'], 'additionalProperties': false}";

static void assert_continues(struct matching *matching, const char *text, const char *expected)
{
    char bytes[100] = "";
    matching_reset(matching, text);
    size_t count = continuation_likely(matching->matcher, bytes, sizeof bytes - 1);
    assert_int_equal(count, strlen(bytes));
    SCOPED_BUFFER quoted = with_double_quotes(expected);
    assert_string_equal(bytes, buffer_text(&quoted));
    assert_int_equal(matcher_text(matching->matcher).size, strlen(text));
}

UNIT_TEST(a_patterns_bytes_stop_at_any_choice)
{
    SCOPED_MATCHING regex = matching_regex("It is (é|è) \\d+!?", GRAMMAR_STRICT);
    assert_continues(&regex, "", "It is \xC3");
    assert_continues(&regex, "It is é", " ");
    assert_continues(&regex, "It is é 1", "");

    char bytes[3];
    matching_reset(&regex, "");
    assert_int_equal(continuation_likely(regex.matcher, bytes, sizeof bytes), sizeof bytes);
}

UNIT_TEST(likely_bytes_follow_the_layout_so_far)
{
    SCOPED_MATCHING matching = matching_schema(person, GRAMMAR_STRICT);
    assert_continues(&matching, "", "{");
    assert_continues(&matching, "{'", "name': '");
    assert_continues(&matching, "{'name': '', 'home': {'city': 'P", "ar");
    assert_continues(&matching, "{'name':'a \\' {'", ",'home':{'city':'");
    assert_continues(&matching, "{ 'name': 'a'", ", 'home': { 'city': '");
    assert_continues(&matching, "{\n  'name': 'a',\n ", " 'home': {\n    'city': '");
    assert_continues(&matching, "{\n\t'name': 'a',\n\t'home': {\n\t\t'city': 'R",
                     "ome'\n\t},\n\t'age': ");
    assert_continues(&matching, "{'name': 'a', 'home': {'city': 'Rome'}, 'age': 1", "");
}

UNIT_TEST(in_any_order_the_first_required_key_is_likely)
{
    SCOPED_MATCHING matching = matching_schema(person, GRAMMAR_LOOSE);
    assert_continues(&matching, "{'age': 1,", " 'name': '");
    assert_continues(&matching, "{'name': 'a', 'a", "ge': ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_patterns_bytes_stop_at_any_choice),
        cmocka_unit_test(likely_bytes_follow_the_layout_so_far),
        cmocka_unit_test(in_any_order_the_first_required_key_is_likely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
