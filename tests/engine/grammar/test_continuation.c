#include "tests/support/unit.h"

#include "engine/grammar/continuation.h"
#include "tests/support/grammar_check.h"

static const char person[] =
    "{'type': 'object', 'properties': {'name': {'type': 'string'}, 'home': {'type': 'object', "
    "'properties': {'city': {'enum': ['Paris', 'Parma', 'Rome']}}, 'required': ['city'], "
    "'additionalProperties': false}, 'age': {'type': 'integer'}}, "
    "'required': ['name', 'home', 'age'], 'additionalProperties': false}";

static void assert_continues(struct matching *matching,
                             size_t (*continuation)(struct matcher *, char *, size_t),
                             const char *text, const char *expected)
{
    char bytes[100] = "";
    matching_reset(matching, text);
    size_t count = continuation(matching->matcher, bytes, sizeof bytes - 1);
    assert_int_equal(count, strlen(bytes));
    SCOPED_BUFFER quoted = with_double_quotes(expected);
    assert_string_equal(bytes, buffer_text(&quoted));
    assert_int_equal(matcher_text(matching->matcher).size, strlen(text));
}

UNIT_TEST(forced_bytes_stop_at_any_choice)
{
    SCOPED_MATCHING matching = matching_schema(person, GRAMMAR_STRICT);
    assert_continues(&matching, continuation_forced, "{", "");
    assert_continues(&matching, continuation_forced, "{'", "name':");
    assert_continues(&matching, continuation_forced, "{'name': ''", ",");
    assert_continues(&matching, continuation_forced, "{'name': '', 'home': {'city': 'P", "ar");

    SCOPED_MATCHING regex = matching_regex("It is (é|è) \\d+!?", GRAMMAR_STRICT);
    assert_continues(&regex, continuation_forced, "", "It is \xC3");
    assert_continues(&regex, continuation_likely, "It is é", " ");
    assert_continues(&regex, continuation_forced, "It is é 1", "");

    char bytes[3];
    matching_reset(&regex, "");
    assert_int_equal(continuation_forced(regex.matcher, bytes, sizeof bytes), sizeof bytes);
}

UNIT_TEST(likely_bytes_follow_the_layout_so_far)
{
    SCOPED_MATCHING matching = matching_schema(person, GRAMMAR_STRICT);
    assert_continues(&matching, continuation_likely, "", "{");
    assert_continues(&matching, continuation_likely, "{'", "name': '");
    assert_continues(&matching, continuation_likely, "{'name':'a \\' {'", ",'home':{'city':'");
    assert_continues(&matching, continuation_likely, "{ 'name': 'a'", ", 'home': { 'city': '");
    assert_continues(&matching, continuation_likely, "{\n  'name': 'a',\n ",
                     " 'home': {\n    'city': '");
    assert_continues(&matching, continuation_likely,
                     "{\n\t'name': 'a',\n\t'home': {\n\t\t'city': 'R", "ome'\n\t},\n\t'age': ");
    assert_continues(&matching, continuation_likely,
                     "{'name': 'a', 'home': {'city': 'Rome'}, 'age': 1", "");
}

UNIT_TEST(in_any_order_the_first_required_key_is_likely)
{
    SCOPED_MATCHING matching = matching_schema(person, GRAMMAR_LOOSE);
    assert_continues(&matching, continuation_forced, "{'age': 1, '", "");
    assert_continues(&matching, continuation_likely, "{'age': 1,", " 'name': '");
    assert_continues(&matching, continuation_likely, "{'name': 'a', 'a", "ge': ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forced_bytes_stop_at_any_choice),
        cmocka_unit_test(likely_bytes_follow_the_layout_so_far),
        cmocka_unit_test(in_any_order_the_first_required_key_is_likely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
