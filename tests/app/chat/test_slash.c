#include "app/chat/slash.h"
#include "app/options/generation_settings.h"
#include "tests/support/unit.h"

UNIT_TEST(every_listed_command_is_found_and_fits_the_help)
{
    size_t count = 0;
    for (const struct command_help *help; (help = slash_help_at(count, NULL)); count++) {
        struct slash_line line;
        assert_true(slash_parse(help->name, &line));
        assert_ptr_equal(&line.command->help, help);
        assert_true(strlen(help->name) + 1 + strlen(help->arguments) <= HELP_TERM_WIDTH);
    }
    assert_true(count > 0);
}

UNIT_TEST(only_a_whole_name_is_a_command)
{
    const char *const unknown[] = {"/newer", "/ne", "/quitting now", "/"};
    for (size_t i = 0; i < COUNT_OF(unknown); i++) {
        struct slash_line line;
        assert_true(slash_parse(unknown[i], &line));
        assert_null(line.command);
    }
}

UNIT_TEST(paths_and_code_are_messages)
{
    const char *const messages[] = {"/etc/hosts is what?", "/new.txt", "// why?",  "/* a */",
                                    "/ 2 is half",         " /quit",   "say /quit"};
    for (size_t i = 0; i < COUNT_OF(messages); i++) {
        struct slash_line line;
        assert_false(slash_parse(messages[i], &line));
    }
}

UNIT_TEST(the_argument_is_trimmed_and_may_have_lines)
{
    struct slash_line line;
    assert_true(slash_parse("/system \n one\n two \n", &line));
    assert_true(span_equals(line.argument, "one\n two"));
    assert_true(slash_parse("/monitor ", &line));
    assert_int_equal(line.argument.size, 0);
}

static const struct engine_info model = {.sampling = SAMPLING_DEFAULTS,
                                         .sampling_without_thinking = SAMPLING_DEFAULTS};

static void assert_set_shows(struct generation_settings *settings, const char *argument,
                             const char *expected)
{
    struct buffer shown = {0};
    struct error error;
    assert_succeeds(settings_change(settings, span_of(argument), &error) &&
                        settings_show(settings, &model, span_of(argument), &shown, &error),
                    &error);
    assert_string_equal(buffer_text(&shown), expected);
    buffer_free(&shown);
}

UNIT_TEST(each_setting_reads_back_as_it_was_set)
{
    struct generation_settings settings = {.sampling = SAMPLING_DEFAULTS};
    const char *const lines[] = {"temp 0.25",
                                 "top-k 7",
                                 "top-p 0.5",
                                 "min-p 0.125",
                                 "repeat-penalty 1.5",
                                 "presence-penalty -1",
                                 "frequency-penalty 0.5",
                                 "repeat-last-n -1",
                                 "stop \"a b\" \"\\n\\\"\\x1b\\\\\" \"off\"",
                                 "n-predict -1",
                                 "seed 12345678901",
                                 "reasoning off",
                                 "reasoning-budget 20",
                                 "reasoning-effort low",
                                 "chat-template-kwargs {\"a\": 1}"};
    struct buffer all = {0};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        assert_set_shows(&settings, lines[i], lines[i]);
        buffer_printf(&all, "%s%s", i > 0 ? "\n" : "", lines[i]);
    }
    assert_set_shows(&settings, "", buffer_text(&all));
    assert_set_shows(&settings, "top-k", "top-k 7");
    assert_set_shows(&settings, "top-k = 9", "top-k 9");
    assert_int_equal(settings.sampling.top_k, 9);
    assert_set_shows(&settings, "stop User: \\n", "stop \"User:\" \"\\n\"");
    assert_set_shows(&settings, "stop off", "stop off");
    buffer_free(&all);
}

UNIT_TEST(a_bad_setting_is_named_and_changes_nothing)
{
    const char *const cases[][2] = {{"temp hot", "temp"},
                                    {"temp nan", "temp"},
                                    {"top-p 2", "top-p"},
                                    {"threads 4", "threads"},
                                    {"stop a \"b", "not closed"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct generation_settings settings = {.sampling = SAMPLING_DEFAULTS};
        const struct sampling defaults = SAMPLING_DEFAULTS;
        struct error error;
        assert_false(settings_change(&settings, span_of(cases[i][0]), &error));
        assert_contains(error.message, cases[i][1]);
        assert_int_equal(settings.stops.count, 0);
        assert_memory_equal(&settings.sampling, &defaults, sizeof defaults);
    }
}

UNIT_TEST(a_mistyped_command_names_the_nearest)
{
    const char *const cases[][2] = {{"/hlep", "/help?"},
                                    {"/clearly wrong", "/clear?"},
                                    {"/RETRY", "/retry?"},
                                    {"/bran", "/branches?"},
                                    {"/xyzzy", "/help lists"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        assert_false(slash_check(cases[i][0], NULL, &error));
        assert_contains(error.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_listed_command_is_found_and_fits_the_help),
        cmocka_unit_test(only_a_whole_name_is_a_command),
        cmocka_unit_test(paths_and_code_are_messages),
        cmocka_unit_test(the_argument_is_trimmed_and_may_have_lines),
        cmocka_unit_test(each_setting_reads_back_as_it_was_set),
        cmocka_unit_test(a_bad_setting_is_named_and_changes_nothing),
        cmocka_unit_test(a_mistyped_command_names_the_nearest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
