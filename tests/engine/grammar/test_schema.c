/* What each keyword allows, and what is refused or loosened. */
#include "tests/support/unit.h"

#include "engine/base/json_any.h"
#include "tests/support/grammar_check.h"

struct keyword_case {
    const char *schema, *valid, *invalid;
};

/* clang-format off */
static const struct keyword_case keyword_cases[] = {
    {"true", "null | true | -1.5e3 | 'a' | [[], {}] | {'a': {'a': 1}}", "nul | [1,] | {'a'} | 01 | 1. | [1]]"},
    {"{'type': ['integer', 'null'], 'title': 'x', 'x-mine': {'type': 7}}", "-3 | null", "1.5 | 'a' | false"},
    {"{'type': 'string', 'nullable': true}", "'a' | null", "1"},
    {"{'$schema': 'http://json-schema.org/draft-07/schema#', 'type': 'string', 'nullable': true}", "'a'", "null"},
    {"{'enum': ['a', 'ab', 'q\\'\\u0000', 2, 0.5, null, [1], {'k': true}]}",
     "'a' | 'ab' | 'q\\'\\u0000' | 2 | 0.5 | null | [1] | {'k': true}", "'' | 'abc' | 20 | true | [] | [1, 1] | {}"},
    {"{'enum': ['a', 'bb', 3], 'type': 'string', 'minLength': 2}", "'bb'", "'a' | 3"},

    {"{'minimum': -1.5, 'exclusiveMaximum': 10}", "-1.5 | 0 | 9.99 | 1e-30 | 'a'", "-1.51 | 10 | 1e1 | 9.9999999999999999"},
    {"{'minimum': 1, 'exclusiveMinimum': true, 'maximum': 2, 'exclusiveMaximum': false}", "1.5 | 2", "1"},
    {"{'type': 'integer', 'minimum': 0, 'maximum': 9223372036854776000}", "9223372036854775807", "9223372036854776001"},
    {"{'maximum': 18446744073709551615, 'minimum': -9223372036854775807}",
     "18000000000000000000 | -9223372036854775807", "18446744073709551616 | -9223372036854775808"},
    {"{'multipleOf': 0.01}", "0.07 | 19.99 | 20", "19.991"},
    {"{'allOf': [{'multipleOf': 1.5}, {'multipleOf': 2}]}", "0 | -6 | 12", "3 | 4"},

    {"{'minLength': 2, 'maxLength': 3}", "'é😀' | 'a\\n\\ud83d\\ude00'", "'😀' | 'abcd'"},
    {"{'pattern': 'b+c', 'maxLength': 4}", "'abcd' | 'bc'", "'ac' | 'abbcd'"},
    {"{'format': 'password'}", "'anything'", ""},
    {"{'format': 'date'}", "'2024-02-29' | '2000-02-29' | '0001-12-31'",
     "'2023-02-29' | '1900-02-29' | '2024-04-31' | '0000-01-01' | '2024-1-01'"},
    {"{'format': 'time'}", "'23:59:59.25+05:30' | '00:00:00z'", "'24:00:00Z' | '12:00:00'"},
    {"{'format': 'date-time'}", "'2031-07-04T08:00:00Z'", "'2031-06-31T08:00:00Z' | '2031-07-04'"},
    {"{'format': 'duration'}", "'P1Y2MT3S' | 'P3W'", "'P' | 'P1H' | 'P1W2D'"},
    {"{'format': 'email'}", "'a.b+c@d-e.org' | 'a@[10.0.0.1]'", "'a..b@c' | 'a@-b' | 'a'"},
    {"{'format': 'hostname'}", "'a-b.c9'", "'a_b' | 'a.' | 'b.xn--a'"},
    {"{'format': 'ipv4'}", "'255.0.10.199'", "'256.0.0.1' | '01.0.0.1'"},
    {"{'format': 'ipv6'}", "'::' | 'a:b::c:1.2.3.4' | '1:2:3:4:5:6:7::'", "'1::2::3' | '1:2:3:4::5:6:7:8'"},
    {"{'format': 'uuid'}", "'01234567-89ab-CDEF-0123-456789abcdef'", "'01234567-89ab-CDEF-0123-456789abcde'"},
    {"{'format': 'uri'}", "'https://u@[::1]:80/a%20b?c#d' | 'a:'", "'/a' | 'a:%2' | 'a: b' | 'a:é'"},
    {"{'format': 'uri-reference'}", "'../a?b' | ''", "'1:a' | 'a b'"},
    {"{'format': 'iri'}", "'a://é/世'", "'é'"},
    {"{'format': 'uri-template'}", "'/a/{b}{?c,d*}'", "'{a' | '{}'"},
    {"{'format': 'json-pointer'}", "'' | '/a~1b/'", "'a' | '/~2'"},

    {"{'items': {'type': 'null'}, 'minItems': 1, 'maxItems': 2}", "[null] | [null, null]", "[] | [1] | [null, null, null]"},
    {"{'prefixItems': [{'const': 1}, true], 'items': {'const': 3}}", "[] | [1, 2, 3, 3]", "[2] | [1, 2, 2]"},
    {"{'items': [{'const': 1}], 'additionalItems': false}", "[1]", "[1, 1]"},
    {"{'prefixItems': [true], 'unevaluatedItems': false}", "[1]", "[1, 1]"},
    {"{'items': {'type': ['string', 'number', 'boolean']}, 'uniqueItems': true}",
     "['a', 'ab', '1', 1, 10, true, false]", "['a', 'b', 'a'] | ['\\u0061', 'a'] | [1, 1.0] | [10, 1e1] | [true, true]"},

    {"{'properties': {'a': {'type': 'null'}, 'b': false}, 'required': ['c']}",
     "{'c': 1} | {'a': null, 'c': 1, 'ab': 2}", "{} | {'a': 1, 'c': 1} | {'b': 1, 'c': 1} | {'c': 1, 'c': 1}"},
    {"{'properties': {'ab': {'minimum': 1}}, 'patternProperties': {'^a': {'type': 'integer'}, 'b$': {'maximum': 5}},"
     " 'additionalProperties': {'type': 'string'}}",
     "{'ab': 5, 'a': 9, 'b': 0.5, 'c': ''}", "{'ab': 0} | {'ab': 6} | {'acb': 1.5} | {'c': 1}"},
    {"{'properties': {'a': true}, 'unevaluatedProperties': false}", "{'a': 1}", "{'b': 1}"},
    {"{'propertyNames': {'maxLength': 1}, 'minProperties': 1, 'maxProperties': 2}",
     "{'': 1, 'a': 2}", "{} | {'ab': 1} | {'a': 1, 'b': 1, 'c': 1}"},
    {"{'dependentRequired': {'a': ['b']}}", "{'b': 1} | {'a': 1, 'b': 1} | 3", "{'a': 1}"},
    {"{'dependencies': {'a': {'maxProperties': 1}}}", "{'a': 1} | {'b': 1, 'c': 1}", "{'a': 1, 'b': 1}"},

    {"{'anyOf': [{'maxLength': 1}, {'pattern': '^a'}], 'type': 'string'}", "'b' | 'abc'", "'bc' | 1"},
    {"{'oneOf': [{'type': 'integer'}, {'minimum': 2}], 'type': 'number'}", "1 | 2.5", "3 | 1.5 | 3.0000000000000001"},
    {"{'oneOf': [{'required': ['a']}, {'required': ['b']}]}", "{'a': 1} | {'b': 1, 'c': 1}", "{} | {'a': 1, 'b': 1} | 1"},
    {"{'oneOf': [{'items': {'type': 'string'}}, {'items': {'type': 'null'}}]}", "['a'] | [null]", "[] | ['a', null]"},
    {"{'not': {'enum': ['a', 1, [2], {'b': 3}]}, 'items': {'const': 2}, 'additionalProperties': false}",
     "'ab' | 1.5 | [] | [2, 2] | {}", "'a' | 1 | 1.0 | [2]"},
    {"{'properties': {'k': true, 'v': true}, 'required': ['k'], 'if': {'properties': {'k': {'const': 'n'}}},"
     " 'then': {'properties': {'v': {'type': 'number'}}}, 'else': {'required': ['v']}}",
     "{'k': 'n'} | {'k': 'n', 'v': 1} | {'k': 's', 'v': ''}", "{'k': 'n', 'v': ''} | {'k': 's'}"},

    {"{'$ref': '#/$defs/a~1b%25/0', '$defs': {'a/b%': [{'type': 'null'}], 'unused': {'contains': true}}}", "null", "1"},
    {"{'$id': 'http://h/a/b.json', 'items': {'$ref': '../c.json#x'},"
     " '$defs': {'c': {'$id': '/c.json', '$defs': {'d': {'$anchor': 'x', 'const': 1}}}}}", "[1]", "[2]"},
    {"{'$schema': 'http://json-schema.org/draft-04/schema#', 'items': {'$ref': '#x', 'maximum': 0},"
     " 'definitions': {'d': {'id': '#x', 'type': 'integer'}}}", "[1]", "[1.0]"},
    {"{'$ref': '#/$defs/e', '$defs': {'e': {'oneOf': [{'type': 'integer'}, {'$ref': '#/$defs/n'}, {'$ref': '#/$defs/s'}]},"
     " 'n': {'type': 'object', 'properties': {'of': {'$ref': '#/$defs/e'}, 'op': {'const': '-'}}, 'required': ['of', 'op']},"
     " 's': {'type': 'object', 'properties': {'of': {'$ref': '#/$defs/e'}, 'op': {'const': '+'}}, 'required': ['of', 'op']}}}",
     "1 | {'of': {'of': 2, 'op': '+'}, 'op': '-'}", "{'of': {'of': 2}, 'op': '-'} | {'of': 1, 'op': '*'}"},
};

static const struct {
    const char *schema, *message;
} refusals[] = {
    {"{'properties': {'a/b': {'items': [{'contains': true}]}}}", "#/properties/a~1b/items/0/contains: contains cannot be"},
    {"{'$dynamicRef': '#a'}", "#/$dynamicRef: $dynamicRef cannot be enforced"},
    {"{'allOf': [true], 'unevaluatedProperties': false}", "#/unevaluatedProperties: unevaluatedProperties cannot be"},
    {"{'items': {'uniqueItems': true}}", "#/items/uniqueItems: uniqueItems cannot be enforced where"},
    {"{'items': {'type': 'boolean'}, 'uniqueItems': true, 'minItems': 3}", "#/uniqueItems: there may be fewer"},
    {"{'format': 'regex'}", "#/format: the format \"regex\" cannot be enforced"},
    {"{'patternProperties': {'(?<=a)': true}}", "#/patternProperties: lookbehind"},
    {"{'not': {'multipleOf': 2}}", "#/not: cannot be enforced: it would take the opposite of multipleOf"},
    {"{'not': {'properties': {'a': {'additionalProperties': false}}}}", "#/not: cannot be enforced"},
    {"{'$ref': 'https://example.com/a.json'}", "#/$ref: \"https://example.com/a.json\" is outside the schema"},
    {"{'items': {'$ref': '#/$defs/a'}}", "#/items/$ref: \"#/$defs/a\" refers to nothing"},
    {"{'anyOf': [{'$ref': '#'}]}", "#/anyOf/0/$ref: the schema is defined by itself"},
    {"{'const': 1e30}", "#/const: the number is too large"},

    {"{'type': 'text'}", "#/type: \"text\" is not a type"},
    {"{'minLength': '1'}", "#/minLength: should be a number"},
    {"{'maxItems': -1}", "#/maxItems: should be a whole number"},
    {"{'multipleOf': 0}", "#/multipleOf: should be greater than 0"},
    {"{'required': [1]}", "#/required: should list only"},
    {"{'anyOf': {}}", "#/anyOf: should be an array"},
    {"{'properties': {'a': 'string'}}", "#/properties/a: a schema should be an object or a boolean"},
    {"{'type': ", "line 1 is not valid JSON"},

    {"false", "no value satisfies"},
    {"{'type': 'integer', 'minimum': 1, 'maximum': 6, 'multipleOf': 7}", "no value satisfies"},
    {"{'type': 'string', 'pattern': '^(ab)+$', 'minLength': 3, 'maxLength': 3}", "no value satisfies"},
    {"{'type': 'object', 'required': ['a', 'b'], 'maxProperties': 1}", "no value satisfies"},
    {"{'type': 'object', 'propertyNames': {'pattern': '^[ab]$'}, 'minProperties': 3}", "no value satisfies"},
    {"{'type': 'array', 'items': {'$ref': '#'}, 'minItems': 1}", "no value satisfies"},
};
/* clang-format on */

UNIT_TEST(keywords_mean_the_same_in_every_mode)
{
    for (size_t i = 0; i < COUNT_OF(keyword_cases); i++) {
        for (enum grammar_mode mode = GRAMMAR_STRICT; mode <= GRAMMAR_VALIDATING; mode++) {
            SCOPED_MATCHING matching = matching_schema(keyword_cases[i].schema, mode);
            assert_verdicts(&matching, keyword_cases[i].valid, keyword_cases[i].invalid);
            if (mode != GRAMMAR_VALIDATING)
                assert_walks(&matching);
        }
    }
}

UNIT_TEST(a_refusal_gives_its_path_and_a_loose_grammar_has_none)
{
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        assert_schema_refused(refusals[i].schema, refusals[i].message);
        if (strstr(refusals[i].message, "not valid JSON"))
            continue;
        SCOPED_MATCHING matching = matching_schema(refusals[i].schema, GRAMMAR_LOOSE);
        assert_walks(&matching);
    }
}

UNIT_TEST(loosening_leaves_out_only_the_keyword)
{
    SCOPED_MATCHING tool = matching_schema(
        "{'properties': {'a': {'type': 'string', 'pattern': '(a)\\\\1', 'maxLength': 2, "
        "'required': true}, 'b': {'oneOf': [{'multipleOf': 2}, {'multipleOf': 3}]}}, "
        "'required': ['a'], 'additionalProperties': false}",
        GRAMMAR_LOOSE);
    assert_verdicts(&tool, "{'b': 6, 'a': 'xy'}",
                    "{'a': 'xyz'} | {'b': 2} | {'a': '', 'b': 5} | {'a': '', 'c': 1}");

    /* Without its pattern, the negated schema would forbid every string. */
    SCOPED_MATCHING negated =
        matching_schema("{'anyOf': [{'$ref': '#/not', 'type': 'null'}, true], 'not': {'type': "
                        "'string', 'pattern': '\\\\b'}}",
                        GRAMMAR_LOOSE);
    assert_verdicts(&negated, "''", "");
}

static struct buffer repeated(const char *before, const char *format, size_t count,
                              const char *after)
{
    struct buffer text = {0};
    buffer_append_text(&text, before);
    for (size_t i = 0; i < count; i++)
        for (const char *at = format; *at; at++)
            if (*at == '@' || *at == '+')
                buffer_printf(&text, "%zu", i + (*at == '+'));
            else
                buffer_append(&text, at, 1);
    buffer_append_text(&text, after);
    return text;
}

static void assert_too_much(struct buffer schema, const char *message)
{
    assert_schema_refused(buffer_text(&schema), message);
    struct matching loose = matching_schema(buffer_text(&schema), GRAMMAR_LOOSE);
    matching_free(&loose);
    buffer_free(&schema);
}

UNIT_TEST(limits_are_named)
{
    SCOPED_BUFFER closers = repeated("true", "}", 300, "");
    assert_too_much(repeated("", "{'not': ", 300, buffer_text(&closers)), "more than 256 levels");
    assert_too_much(repeated("{'title': '", "0123456789", 100000, "'}"), "larger than 1000000");
    assert_too_much(repeated("{'$ref': '#/0', ", "'@': {'$ref': '#/+'}, ", 300, "'300': true}"),
                    "more than 256 levels");
    assert_too_much(repeated("{'$ref': '#/0', ",
                             "'@': {'type': 'array', 'minItems': 1, 'items': {'$ref': '#/+'}}, ",
                             101, "'101': true}"),
                    "no value within 100 levels");
    assert_too_much(repeated("{'allOf': [",
                             "{'anyOf': [{'required': ['a@']}, {'required': ['b@']}]}, ", 40,
                             "true]}"),
                    "#/allOf: it makes more than 4096 alternatives");
    assert_too_much(repeated("{'patternProperties': {", "'^.{@}a': true, ", 12, "'b': true}}"),
                    "#/patternProperties: the patterns make more than 256 classes");
    assert_too_much(repeated("{'not': {'pattern': 'a.{", "@", 4, "}$'}}"),
                    "#/not: the pattern is too ambiguous");
    assert_too_much(
        repeated("{'oneOf': [", "{'type': 'object', 'required': ['@']}, ", 3000, "true]}"),
        "too complex");
}

UNIT_TEST(a_grammar_outlives_its_json)
{
    struct error error;
    json_t *schema =
        json_pack("{s:{s:{s:s}},s:[s]}", "properties", "key", "const", "value", "required", "key");
    struct matching matching = {grammar_from_schema(schema, GRAMMAR_STRICT, &error), .source = ""};
    json_decref(schema);
    assert_succeeds(matching.grammar, &error);
    matching.matcher = matcher_create(matching.grammar, &error);
    assert_verdicts(&matching, "{'key': 'value'}", "{'key': 'v'}");
    matching_free(&matching);
}

UNIT_TEST(only_long_integers_become_reals)
{
    struct error error;
    json_auto_t *json = json_parse_any(
        span_of("[9223372036854775807,-9223372036854775809,\"\\\"99999999999999999999\\u0000\"]"),
        &error);
    assert_succeeds(json, &error);
    assert_true(json_integer_value(json_array_get(json, 0)) == INT64_MAX);
    assert_true(json_real_value(json_array_get(json, 1)) == -0x1p63);
    assert_int_equal(json_string_length(json_array_get(json, 2)), 22);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keywords_mean_the_same_in_every_mode),
        cmocka_unit_test(a_refusal_gives_its_path_and_a_loose_grammar_has_none),
        cmocka_unit_test(loosening_leaves_out_only_the_keyword),
        cmocka_unit_test(limits_are_named),
        cmocka_unit_test(a_grammar_outlives_its_json),
        cmocka_unit_test(only_long_integers_become_reals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
