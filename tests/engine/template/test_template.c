/* Origins, errors and limits. tests/e2e/template_cases.py covers the language itself. */
#include "tests/support/unit.h"

#include <time.h>

#include "engine/template/template.h"

static json_t *message(const char *role, const char *content)
{
    return json_pack("{ss ss}", "role", role, "content", content);
}

/* Releases the input's variables. */
static bool render(const char *source, const struct template_input *input,
                   struct rendering *rendering, struct error *error)
{
    struct chat_template *parsed = chat_template_parse("t", span_of(source), error);
    bool ok = parsed && chat_template_render(parsed, input, rendering, error);
    chat_template_destroy(parsed);
    json_decref(input->variables);
    return ok;
}

static struct template_input usual_input(void)
{
    json_t *variables =
        json_pack("{s[oo]}", "messages", message("user", " a<b "), message("narrator", ""));
    return (struct template_input){variables, .bos = span_of("B"), .eos = span_of("E")};
}

/* `origins` has a 't' under each trusted byte of `text`, and a dot under each other. */
static void assert_origins(const char *source, const char *text, const char *origins)
{
    struct template_input input = usual_input();
    struct rendering rendering = {0};
    struct error error;
    assert_succeeds(render(source, &input, &rendering, &error), &error);
    assert_string_equal(buffer_text(&rendering.text), text);
    for (size_t i = 0; i < rendering.trusted.size; i++)
        rendering.trusted.data[i] = rendering.trusted.data[i] ? 't' : '.';
    assert_string_equal(buffer_text(&rendering.trusted), origins);
    rendering_free(&rendering);
}

static void assert_refused(const char *source, const char *message)
{
    struct template_input input = usual_input();
    struct rendering rendering = {0};
    struct error error;
    assert_false(render(source, &input, &rendering, &error));
    assert_contains(error.message, message);
    rendering_free(&rendering);
}

#define WITH_CONTENT "{% set c = messages[0].content %}"

UNIT_TEST(markers_and_known_roles_are_trusted)
{
    assert_origins("{{ bos_token }}x{{ 1 }}{{ eos_token }}", "Bx1E", "tttt");
    assert_origins("{{ messages[0].role ~ messages[1].role }}", "usernarrator", "tttt........");
}

UNIT_TEST(origins_follow_bytes_through_string_operations)
{
    assert_origins(WITH_CONTENT "{{ '[' + c | trim + ']' }}", "[a<b]", "t...t");
    assert_origins(WITH_CONTENT "{{ ('x' ~ c)[:3] * 2 }}", "x ax a", "t..t..");
    assert_origins(WITH_CONTENT "{{ ('x' ~ c)[::-1] | upper }}", " B<A X", ".....t");
    assert_origins(WITH_CONTENT "{{ c.replace('<', '>>') }}", " a>>b ", "..tt..");
    assert_origins(WITH_CONTENT "{{ 'x'.replace('x', c) }}", " a<b ", ".....");
    assert_origins(WITH_CONTENT "{{ c.split('<') | join('|') }}", " a|b ", "..t..");
    assert_origins(WITH_CONTENT "{{ '<%6s' % c }}", "<  a<b ", "tt.....");
    assert_origins(WITH_CONTENT "{{ (c + '{}').format('x') }}", " a<b x", ".....t");
    assert_origins(WITH_CONTENT "{{ ('x' ~ c).rsplit('<')[0] | e }}", "x a", "t..");
    assert_origins(WITH_CONTENT "{{ strftime_now(c) }}", " a<b ", ".....");
}

UNIT_TEST(origins_follow_bytes_through_containers_and_macros)
{
    assert_origins(WITH_CONTENT "{{ {c: 1} | tojson }}", "{\" a<b \": 1}", "tt.....ttttt");
    assert_origins(WITH_CONTENT "{{ [c] }}", "[' a<b ']", "tt.....tt");
    assert_origins(WITH_CONTENT "{% for x in c %}{{ x }}{% endfor %}", " a<b ", ".....");
    assert_origins(WITH_CONTENT "{% macro m(x) %}<{{ x }}{% endmacro %}{{ m(c) }}", "< a<b ",
                   "t.....");
}

UNIT_TEST(the_date_is_the_inputs_in_local_time)
{
    setenv("TZ", "EAST-2", 1);
    tzset();
    assert_origins("{{ strftime_now('%d %b %Y %H') }}", "01 Jan 1970 02", "tttttttttttttt");
}

UNIT_TEST(syntax_errors_name_the_line_and_the_cause)
{
    assert_refused("", "the template is empty");
    assert_refused("a\n{{ b\n\n", "t: line 2: '{{' has no closing '}}'");
    assert_refused("a\n{# b\n\n", "line 2: '{#' has no closing '#}'");
    assert_refused("\n{{ 'a\n\\", "line 2: a string has no closing '");
    assert_refused("{{ '\\u12' }}", "needs 4 hex digits");
    assert_refused("{{ '\\ud800' }}", "not a character");
    assert_refused("{{ a ? b }}", "unexpected character '?'");
    assert_refused("{{ 1 +\n}}", "line 2: expected an expression, not '}}'");
    assert_refused("{{ f(1 2) }}", "expected ')', not '2'");
    assert_refused("\n{% if a %}\n\nb", "line 2: 'if' has no 'endif'");
    assert_refused("{% for a in b %}\n{% endif %}",
                   "line 2: expected 'endfor' for the tag on line 1");
    assert_refused("{% else %}", "'else' belongs to no open tag");
    assert_refused("\n{% raw %}{{", "line 2: 'raw' has no 'endraw'");
    assert_refused("{% call 1 %}{% endcall %}", "needs a call");
    assert_refused("{% break %}", "'break' is outside a loop");
    assert_refused("{% set 1 = 2 %}", "can be assigned to");
    assert_refused("{% include 'other' %}", "the tag 'include' is not supported");
}

UNIT_TEST(rendering_errors_name_the_line_and_the_cause)
{
    assert_refused("\r\n\r\n{{ lost.role }}", "t: line 3: 'lost' is undefined");
    assert_refused("{{ 'a' +\nmessages[0].name }}", "line 1: 'name' is undefined");
    assert_refused("{% if 0 %}\n{% elif 'a' + 1 %}{% endif %}",
                   "line 2: cannot add a string and an");
    assert_refused("{% macro m() %}\n{{ 1 // 0 }}{% endmacro %}\n{{ m() }}", "line 2: division by");
    assert_refused("{% macro m(a) %}{% endmacro %}{{ m(b=1) }}", "parameters of the macro 'm'");
    assert_refused("{{ raise_exception('No ' ~ 1) }}", "refuses the conversation: No 1");
    assert_refused("{{ 1 < 'a' }}", "cannot compare an integer with a string");
    assert_refused("{% for a in none %}{% endfor %}", "not none");
    assert_refused("{% set a, b = [1] %}", "cannot unpack");
    assert_refused("{% set messages.a = 1 %}", "only of a namespace");
    assert_refused("{{ 'a' | trim(side=1) }}", "'trim' has no parameter 'side'");
    assert_refused("{{ 9223372036854775807 + 1 }}", "64 bits");
    assert_refused("{{ 'a'[::0] }}", "step cannot be zero");
}

UNIT_TEST(what_is_not_supported_is_named)
{
    assert_refused("{{ 'a' | wordwrap }}", "the filter 'wordwrap' is not supported");
    assert_refused("{{ 'a' is filter }}", "the test 'filter' is not supported");
    assert_refused("{{ messages.pop() }}", "the method 'pop' of a list is not supported");
    assert_refused("{{ 99999999999999999999 }}", "malformed or too large");
    assert_refused("{{ 10.0 ** 400 }}", "not a finite number");
    assert_refused("{{ '{:,}'.format(1) }}", "the format '{:,}' is not supported");
    assert_refused("{{ '%c' % 1 }}", "the format '%c' is not supported");
}

UNIT_TEST(deep_syntax_is_refused)
{
    static const char *const patterns[][2] = {
        {"{{ ", "("},   {"{{ ", "not "},          {"{{ ", "-"},   {"{{ 1", "|f(1"},
        {"{{ 1", "+1"}, {"{{ 1", " if 1 else 1"}, {"{{ 1", ".a"}, {"", "{% if 1 %}{{ 1 }}"},
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        struct buffer source = {0};
        buffer_append_text(&source, patterns[i][0]);
        for (size_t depth = 0; depth < 20000; depth++)
            buffer_append_text(&source, patterns[i][1]);
        buffer_append_text(&source, " }}");
        assert_refused(buffer_text(&source), "levels deep");
        buffer_free(&source);
    }
}

#define NEST_DEEPLY                 \
    "{% set n = namespace(a=[]) %}" \
    "{% for i in range(9999) %}{% set n.a = [n.a] %}{% endfor %}"

UNIT_TEST(runaway_templates_are_stopped)
{
    assert_refused("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "levels deep");
    assert_refused("{% for i in [1] recursive %}{{ loop([1]) }}{% endfor %}", "levels deep");
    assert_refused(NEST_DEEPLY "{{ n.a }}", "levels deep");
    assert_refused(NEST_DEEPLY "{{ n.a == n.a }}", "levels deep");
    assert_refused("{{ range(9000000000000) | reject('defined') | list }}", "2 million steps");
    assert_refused("{{ 'a' * 9999 * 9000000000000 }}", "MB of memory");
}

UNIT_TEST(a_long_conversation_may_be_built_up_in_a_variable)
{
    enum { COUNT = 20000 };
    json_t *many = json_array();
    for (size_t i = 0; i < COUNT; i++)
        json_array_append_new(many, message("user", "0123456789"));
    struct template_input input = {.variables = json_pack("{so}", "messages", many)};
    struct rendering rendering = {0};
    struct error error;
    assert_succeeds(render("{% set n = namespace(all='') %}{% for m in messages %}"
                           "{% set n.all = n.all + m.content %}{% endfor %}{{ n.all }}",
                           &input, &rendering, &error),
                    &error);
    assert_int_equal(rendering.text.size, 10 * COUNT);
    rendering_free(&rendering);
}

UNIT_TEST(a_long_message_earns_more_steps)
{
    static char content[1000 * 1000];
    memset(content, 'a', sizeof content - 1);
    struct template_input input = {.variables =
                                       json_pack("{s[o]}", "messages", message("user", content))};
    struct rendering rendering = {0};
    struct error error;
    assert_succeeds(render("{{ messages[0].content | trim | trim | trim | length }}", &input,
                           &rendering, &error),
                    &error);
    assert_string_equal(buffer_text(&rendering.text), "999999");
    rendering_free(&rendering);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(markers_and_known_roles_are_trusted),
        cmocka_unit_test(origins_follow_bytes_through_string_operations),
        cmocka_unit_test(origins_follow_bytes_through_containers_and_macros),
        cmocka_unit_test(the_date_is_the_inputs_in_local_time),
        cmocka_unit_test(syntax_errors_name_the_line_and_the_cause),
        cmocka_unit_test(rendering_errors_name_the_line_and_the_cause),
        cmocka_unit_test(what_is_not_supported_is_named),
        cmocka_unit_test(deep_syntax_is_refused),
        cmocka_unit_test(runaway_templates_are_stopped),
        cmocka_unit_test(a_long_conversation_may_be_built_up_in_a_variable),
        cmocka_unit_test(a_long_message_earns_more_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
