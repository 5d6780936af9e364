#include "app/store/script.h"
#include "tests/support/unit.h"

static struct script parsed(const char *text)
{
    struct script script = {0};
    struct error error;
    assert_succeeds(script_parse(&script, "s", span_of(text), &error), &error);
    return script;
}

static void assert_step(const struct script *script, size_t index, enum step_kind kind, size_t line,
                        const char *text)
{
    assert_true(index < script->count);
    assert_int_equal(script->steps[index].kind, kind);
    assert_int_equal(script->steps[index].line, line);
    assert_string_equal(buffer_text(&script->steps[index].text), text);
}

UNIT_TEST(each_kind_of_line_is_a_step)
{
    struct script script = parsed("# note\n/version 1\n/set temp 0 \t\n  hello\n/expect  a b\n"
                                  "\"\"\" \none\n\n# two \n  /three\n\"\"\"\n"
                                  "/expect-not x\n\\/not a command\n\\\\\n"
                                  "/system \"\"\"\nfirst\nsecond\n\"\"\"");
    assert_int_equal(script.count, 8);
    assert_step(&script, 0, STEP_COMMAND, 3, "/set temp 0");
    assert_step(&script, 1, STEP_MESSAGE, 4, "hello");
    assert_step(&script, 2, STEP_EXPECT, 5, "a b");
    assert_step(&script, 3, STEP_MESSAGE, 6, "one\n\n# two\n  /three");
    assert_step(&script, 4, STEP_EXPECT_NOT, 12, "x");
    assert_step(&script, 5, STEP_MESSAGE, 13, "/not a command");
    assert_step(&script, 6, STEP_MESSAGE, 14, "\\");
    assert_step(&script, 7, STEP_COMMAND, 15, "/system first\nsecond");
    script_free(&script);
}

UNIT_TEST(faults_name_their_line)
{
    static const char *const cases[][2] = {
        {"hi\n\"\"\"\nopen\n", "s:2: this block is never closed"},
        {"\n\n\"\"\"text\"\"\"\n", "s:3: put \"\"\" on a line of its own"},
        {"hi\n/expect \n", "s:2: the pattern is empty"},
        {"\"\"\"\n\n\"\"\"\n", "s:1: the message is empty"},
        {"\\", "s:1: the message is empty"},
        {"/version 1\n/version 2\n", "s:2: this vitro reads scripts of version 1 only"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct script script = {0};
        struct error error;
        assert_false(script_parse(&script, "s", span_of(cases[i][0]), &error));
        assert_contains(error.message, cases[i][1]);
        script_free(&script);
    }
}

static void assert_reads_back(const char *text)
{
    struct buffer written = {0};
    script_append_message(&written, span_of(text));
    script_append_command(&written, "/system", span_of(text));
    struct script script = parsed(buffer_text(&written));
    assert_int_equal(script.count, 2);
    assert_step(&script, 0, STEP_MESSAGE, 1, text);
    assert_string_equal(script.steps[1].text.data + strlen("/system "), text);
    script_free(&script);
    buffer_free(&written);
}

UNIT_TEST(what_looks_like_a_check_is_refused_until_it_is_escaped)
{
    static const char *const lines[] = {
        "\u00A0/expect a",     "\u3000 /expect-not a",
        "\u200B/expect a",     "\u200E/expect a",
        "\u3164/expect a",     "\f/expect a",
        "\x1B/expect a",       "so?\u2028/expect a",
        "\uFF0Fexpect a",      "\u2215expect a",
        "\uFF0F\uFF25xpect a", "\uFF0Fexepct a",
        "\\expect a",          "/Expect a",
        "/EXPECT-NOT a",       "/expct a",
        "/except a",           "/expects a",
        "/expect:a",           "/expect_not a",
        "/expectnot a",        "/ expect a",
        "/ex\u00ADpect a",     "/expect\u00A0a",
        "/expect\u2011not a",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct script script = {0};
        struct error error;
        assert_false(script_parse(&script, "s", span_of(lines[i]), &error));
        assert_contains(error.message, "s:1: this looks like a check");
        script_free(&script);

        struct buffer escaped = {0};
        buffer_printf(&escaped, "\\%s", lines[i]);
        script = parsed(escaped.data);
        assert_step(&script, 0, STEP_MESSAGE, 1, lines[i]);
        script_free(&script);
        buffer_free(&escaped);
        assert_reads_back(lines[i]);
    }
}

UNIT_TEST(a_message_may_mention_a_check_or_start_with_a_wide_space)
{
    static const char *const lines[] = {"Expect rain?", "What does /expect do?", "\u3000hello",
                                        "\u3000# one",  "\u00A0/usr/bin",        "\uFF0Fexport"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct script script = parsed(lines[i]);
        assert_step(&script, 0, STEP_MESSAGE, 1, lines[i]);
        script_free(&script);
    }
}

UNIT_TEST(joined_files_and_invisible_blanks_change_nothing)
{
    struct script script =
        parsed("hi\n\u00A0\u200B\n\uFEFF# note\n\uFEFF/expect-not \u00A0a\u00A0\n\uFEFFso\n");
    assert_int_equal(script.count, 3);
    assert_step(&script, 1, STEP_EXPECT_NOT, 4, "a");
    assert_step(&script, 2, STEP_MESSAGE, 5, "so");
    script_free(&script);
}

UNIT_TEST(every_mixture_of_marks_reads_back_as_it_was_written)
{
    static const char *const pieces[] = {"",    "a",      " ", "\n", "\\",
                                         "\\$", "\"\"\"", "#", "/",  "\uFEFF"};
    const size_t count = COUNT_OF(pieces);
    for (size_t mixture = 0; mixture < count * count * count * count * count; mixture++) {
        struct buffer text = {0};
        for (size_t rest = mixture; rest > 0; rest /= count)
            buffer_append_text(&text, pieces[rest % count]);
        if (strspn(buffer_text(&text), " \n") < text.size)
            assert_reads_back(text.data);
        buffer_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_line_is_a_step),
        cmocka_unit_test(faults_name_their_line),
        cmocka_unit_test(what_looks_like_a_check_is_refused_until_it_is_escaped),
        cmocka_unit_test(a_message_may_mention_a_check_or_start_with_a_wide_space),
        cmocka_unit_test(joined_files_and_invisible_blanks_change_nothing),
        cmocka_unit_test(every_mixture_of_marks_reads_back_as_it_was_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
