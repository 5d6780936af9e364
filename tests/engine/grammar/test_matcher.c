/* A matcher refuses a byte as soon as the text has no valid ending, and bounds what may pad it. */
#include "tests/support/unit.h"

#include "tests/support/grammar_check.h"

/* clang-format off */
static const struct {
    const char *schema, *texts;
} dead_ends[] = {
    {"{'pattern': '^(abc|x+)$', 'maxLength': 2}", "'a | 'xxx | '\\ | '\xC3"},
    {"{'pattern': '^(a|bb+)$', 'minLength': 2}", "'a | 'b'"},
    {"{'pattern': '^[é\\\\n]$'}", "'\xC4 | '\xC3\xA8 | '\\t | '\\u"},
    {"{'maxLength': 1}", "'a\\ | 'a\xC3"},
    {"{'type': 'integer', 'minimum': 15, 'maximum': 230, 'multipleOf': 10}", "- | 0 | 24 | 231 | 20. | 20e | 300"},
    {"{'exclusiveMinimum': 0.5, 'maximum': 0.75}", "1 | 0.4 | 0.76 | 0.751 | 0.5e | 0.6e1 | 0.6e-1"},
    {"{'minimum': 0}", "-"},
    {"{'type': 'number', 'multipleOf': 0.01}", "0.071 | 0.011"},
    {"{'properties': {'a': true, 'b': true}, 'required': ['b'], 'maxProperties': 1}", "{'a | {'b': 1, | {}"},
    {"{'properties': {'a': true, 'b': true, 'c': true}, 'additionalProperties': false, 'minProperties': 2}",
     "{'c | {'a': 1} | {'b': 1, 'c': 1,"},
    {"{'properties': {'a': {'type': 'string', 'pattern': '^$', 'minLength': 1}}, 'additionalProperties': false}", "{'"},
    {"{'properties': {'a': {'type': 'array', 'minItems': 1, 'items': {'$ref': '#/properties/a'}}}}", "{'a'"},
    {"{'properties': {'a': {'type': 'null'}}}", "{'\\u006 | {'a': null, 'a'"},
    {"{'type': 'object'}", "{'k': 1, 'k' | {'\\u006b': 1, 'k' | {'': {'': 1}, ''"},
    {"{'propertyNames': {'enum': ['ab', 'ac', 'b']}}",
     "{'ab': 1, 'ab | {'ab': 1, 'ac': 1, 'a | {'b': 1, 'ab': 1, 'ac': 1,"},
    {"{'items': {'type': 'string', 'pattern': '^[ab]{2}$'}, 'uniqueItems': true}", "['aa', 'aa | ['aa', 'ab', 'a"},
    {"{'items': {'type': 'string', 'pattern': '^(.*|\\\\n)$', 'not': {'pattern': '[^\\\\n -!#-[]'}}, 'uniqueItems': true}",
     "['\\n', '\\"},
    {"{'items': {'type': 'integer', 'minimum': 1, 'maximum': 10}, 'uniqueItems': true}",
     "[2, 2 | [1, 1] | [1, 10, 1 | [1,2,3,4,5,6,7,8,9,10,"},
    {"{'items': {'type': 'boolean'}, 'uniqueItems': true}", "[true, t | [true, false,"},
    {"{'type': 'string'}",
     "'\\udc | '\\ud800' | '\\ud800\\n | '\\ud800\\u0 | '\\ud800\\ud8 | '\\x | '\n | '\x7F | '\xC2\x85 | '\x80 | "
     "'\xC0 | '\xE0\x80 | '\xED\xA0 | '\xF0\x80 | '\xF4\x90 | '\xF5 | '\xC3'"},
};
/* clang-format on */

UNIT_TEST(a_byte_with_no_ending_is_refused)
{
    for (size_t i = 0; i < COUNT_OF(dead_ends); i++) {
        for (enum grammar_mode mode = GRAMMAR_STRICT; mode <= GRAMMAR_LOOSE; mode++) {
            SCOPED_MATCHING matching = matching_schema(dead_ends[i].schema, mode);
            if (mode == GRAMMAR_STRICT)
                assert_stops(&matching, dead_ends[i].texts);
            assert_walks(&matching);
        }
    }
}

UNIT_TEST(only_a_strict_grammar_keeps_the_order)
{
    static const char schema[] =
        "{'required': ['c', 'a'], 'properties': {'a': true, 'b': true, 'c': true, 'd': true}}";
    static const char ordered[] = "{'a': 1, 'c': 1} | {'a': 1, 'b': 1, 'c': 1, 'x': 1, 'd': 1}";
    static const char unordered[] =
        "{'c': 1, 'a': 1} | {'a': 1, 'c': 1, 'b': 1} | {'x': 1, 'a': 1, 'c': 1}";
    SCOPED_MATCHING strict = matching_schema(schema, GRAMMAR_STRICT);
    assert_verdicts(&strict, ordered, unordered);
    SCOPED_MATCHING loose = matching_schema(schema, GRAMMAR_LOOSE);
    assert_verdicts(&loose, unordered, "{'c': 1} | {'c': 1, 'a': 1, 'c': 1}");
}

UNIT_TEST(gaps_and_digits_are_bounded)
{
    SCOPED_MATCHING any = matching_schema("true", GRAMMAR_STRICT);
    assert_verdicts(
        &any, "\n\n{\n\t'a':\n\n [ 1, 2 ]\n} | 12345678901234567890.123456789012345678e-99", "");
    assert_stops(&any,
                 "[   | [\t | [ \t | [\r | [\n\n\n | [ \n | [\n \n | {'a'  | [1 , | []  | 1\n | "
                 "[\n                                 "
                 " | 123456789012345678901 | 0.1234567890123456789 | 1e100");
    SCOPED_MATCHING pair = matching_schema("{'minItems': 2}", GRAMMAR_STRICT);
    assert_stops(&pair, "[1\n");
}

UNIT_TEST(validating_takes_any_spelling)
{
    SCOPED_MATCHING matching = matching_schema(
        "{'properties': {'n': {'type': 'integer', 'minimum': 1}, 's': {'enum': ['é/😀\\u007f']}, "
        "'x': {'exclusiveMinimum': 0, 'maximum': 1}, 'p': {'multipleOf': 0.01}}}",
        GRAMMAR_VALIDATING);
    assert_verdicts(
        &matching,
        " \r\n{ 's' : '\\u00E9\\/\\uD83D\\ude00\x7F'   , '\\u006e'\t: 1.0 }\n\n\n | "
        "{'n': 0.02E+2} | {'n': 1e40} | {'x': 500e-3} | {'p': 0.07} | "
        "{'x': 0.00000000000000000000000000000000000000000000123456789}",
        "{'\\u006e': 0} | {'n': 1, '\\u006e': 1} | {'k': 1, '\\u006b': 1} | {'n': 15e-1} | "
        "{'n': 1.00000000000000000000000000000000000000000001} | {'x': 1e-999} | "
        "{'x': 1.00000000000000000000000001} | {'p': 1e-30} | {} {}");
}

UNIT_TEST(nesting_leaves_room_for_what_is_required)
{
    SCOPED_MATCHING matching = matching_schema(
        "{'items': {'$ref': '#'}, 'required': ['a'], 'properties': {'a': {'const': [[]]}}}",
        GRAMMAR_STRICT);
    for (size_t depth = 0; depth < GRAMMAR_NESTING_MAX; depth++) {
        assert_int_equal(matcher_push(matching.matcher, '{'), depth + 3 <= GRAMMAR_NESTING_MAX);
        matcher_undo(matching.matcher, depth);
        assert_true(matcher_push(matching.matcher, '['));
    }
    assert_false(matcher_push(matching.matcher, '['));
    assert_true(matcher_push(matching.matcher, '1'));
}

UNIT_TEST(alternatives_that_are_told_apart_late_do_not_multiply)
{
    enum { DEPTH = 60 };
    SCOPED_MATCHING matching =
        matching_schema("{'anyOf': [{'prefixItems': [{'$ref': '#'}, {'const': 1}]}, "
                        "{'prefixItems': [{'$ref': '#'}, {'const': 2}], 'minItems': 3}]}",
                        GRAMMAR_STRICT);
    SCOPED_BUFFER text = {0};
    for (size_t i = 0; i < DEPTH; i++)
        buffer_append_text(&text, "[");
    buffer_append_text(&text, "0");
    for (size_t i = 0; i < DEPTH - 1; i++)
        buffer_append_text(&text, i % 2 ? ",1]" : ",2,0]");
    buffer_append_text(&text, ",2]");
    assert_stops(&matching, buffer_text(&text));
}

UNIT_TEST(undoing_forgets_what_was_seen)
{
    SCOPED_MATCHING matching = matching_schema("{'type': 'object'}", GRAMMAR_STRICT);
    assert_verdicts(&matching, "{'a': 1, 'b': 1} | {'b': 1, 'a': 1}",
                    "{'b': 1, 'b': 1} | {'a': 1, 'a': 1}");
    matching_reset(&matching, "{'a': [1, 2], 'b");
    assert_false(matcher_push(matching.matcher, '\n'));
    assert_int_equal(matcher_text(matching.matcher).size, 16);
    matcher_undo(matching.matcher, strlen("{'a': [1"));
    assert_int_equal(matcher_push_text(matching.matcher, span_of("]}}")), 2);
    assert_true(matcher_is_complete(matching.matcher));
    assert_true(span_equals(matcher_text(matching.matcher), "{\"a\": [1]}"));
}

/* Each byte makes a new state, so the matcher forgets them all, and more than once. */
UNIT_TEST(a_long_text_outlasts_the_cache)
{
    enum { LENGTH = 600 * 1000 };
    SCOPED_MATCHING matching =
        matching_schema("{'additionalProperties': {'maxLength': 600000}}", GRAMMAR_STRICT);
    matching_reset(&matching, "{'k': '");
    size_t taken = 0;
    while (matcher_push(matching.matcher, 'a'))
        taken++;
    assert_int_equal(taken, LENGTH);
    matcher_undo(matching.matcher, 10);
    assert_int_equal(matcher_push_text(matching.matcher, span_of("\",\"k\"")), 4);
}

UNIT_TEST(too_many_readings_are_reported)
{
    struct error error;
    SCOPED_BUFFER pattern = {0};
    buffer_append_text(&pattern, "ab");
    for (size_t i = 0; i < GRAMMAR_BRANCHES_MAX; i++)
        buffer_append_text(&pattern, "|ab");
    SCOPED_MATCHING matching = matching_regex(buffer_text(&pattern), GRAMMAR_VALIDATING);
    assert_true(matcher_check(matching.matcher, &error));
    assert_false(matcher_push(matching.matcher, 'a'));
    assert_false(matcher_check(matching.matcher, &error));
    assert_contains(error.message, "too ambiguous");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_byte_with_no_ending_is_refused),
        cmocka_unit_test(only_a_strict_grammar_keeps_the_order),
        cmocka_unit_test(gaps_and_digits_are_bounded),
        cmocka_unit_test(validating_takes_any_spelling),
        cmocka_unit_test(nesting_leaves_room_for_what_is_required),
        cmocka_unit_test(alternatives_that_are_told_apart_late_do_not_multiply),
        cmocka_unit_test(undoing_forgets_what_was_seen),
        cmocka_unit_test(a_long_text_outlasts_the_cache),
        cmocka_unit_test(too_many_readings_are_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
