#include <math.h>
#include <stdio.h>

#include <readline/readline.h>

#include "tests/support/unit.h"
#include "ui/input/editor.h"
#include "ui/monitor/choices.h"

#define UP "\033[A"
#define DOWN "\033[B"
#define LEFT "\033[D"
#define END "\033[4~"
#define BACKSPACE "\177"
#define PASTE(text) "\033[200~" text "\033[201~"

#define QUOTES "\"\"\""

/* Readline 8.2 loses a few bytes with each half-typed command that is abandoned. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:libreadline";
}

static const struct command_help *list_commands(size_t index, enum help_topic *topic UNUSED)
{
    static const struct command_help commands[] = {
        {"/monitor", "", ""}, {"/read", "", ""}, {"/set", "", ""}, {"/system", "", ""}};
    return index < COUNT_OF(commands) ? &commands[index] : NULL;
}

static bool list_words(void *context, const char *before, struct buffer *words)
{
    (void)context;
    if (strcmp(before, "/set ") == 0)
        buffer_append_text(words, "temp\ntop-k\ntop-p\n");
    return strcmp(before, "/read ") == 0;
}

static int open_editor(void **state)
{
    (void)state;
    struct error error;
    static const struct display_setup setup = {.commands = list_commands,
                                               .source.list_words = list_words};
    return editor_open(&setup, choices_word, NULL, &error) ? 0 : -1;
}

static int close_editor(void **state)
{
    (void)state;
    editor_cancel();
    editor_close();
    rl_variable_bind("editing-mode", "emacs");
    return 0;
}

static void enter_vi_mode(void)
{
    rl_variable_bind("editing-mode", "vi");
}

/* Returns what the last key gave. */
static struct input type(const char *bytes)
{
    struct keys keys = {0};
    struct input input = {0};
    keys_feed(&keys, span_of(bytes), 0);
    for (struct key key; keys_next(&keys, INFINITY, &key);)
        input = editor_press(key);
    keys_free(&keys);
    return input;
}

static void assert_sends(const char *bytes, enum input_kind kind, const char *text)
{
    struct input input = type(bytes);
    assert_int_equal(input.kind, kind);
    assert_string_equal(input.text, text);
}

UNIT_TEST(keys_edit_whole_characters)
{
    type("天気予報" LEFT LEFT BACKSPACE);
    assert_string_equal(editor_input_line().text.data, "天予報");
    type(END BACKSPACE BACKSPACE BACKSPACE);
    assert_int_equal(editor_input_line().text.size, 0);
    assert_sends("abc\033[1~\033[3~\r", INPUT_LINE, "bc");
}

UNIT_TEST(up_moves_in_the_input_line_before_it_recalls)
{
    type("earlier\r");
    assert_sends(PASTE("one\rtwo\r\nsix") UP "!\r", INPUT_LINE, "one\ntwo!\nsix");
    assert_sends(UP "\r", INPUT_LINE, "one\ntwo!\nsix");
    assert_sends(UP UP UP UP "\r", INPUT_LINE, "earlier");
    assert_sends("draft" UP DOWN "\r", INPUT_LINE, "draft");
}

UNIT_TEST(up_follows_wrapped_rows)
{
    editor_set_width(4);
    assert_sends("abc de" UP "!\r", INPUT_LINE, "ab!c de");
}

UNIT_TEST(two_keys_add_a_line)
{
    assert_sends("a\033\rb\nc\r", INPUT_LINE, "a\nb\nc");
}

UNIT_TEST(a_pasted_slash_is_no_command)
{
    assert_sends(PASTE("/quit") "\r", INPUT_MESSAGE, "/quit");
    assert_sends(UP "\r", INPUT_MESSAGE, "/quit");
    assert_sends("/system " PASTE("/a\tb") "\r", INPUT_LINE, "/system /a\tb");
    assert_sends(PASTE("/quit") "\025/quit\r", INPUT_LINE, "/quit");
    assert_sends(UP "\r", INPUT_LINE, "/quit");
}

UNIT_TEST(a_paste_survives_a_half_typed_command)
{
    assert_sends("\026" PASTE("after Ctrl-V") "\r", INPUT_LINE, "after Ctrl-V");
    assert_sends("\030" PASTE("after Ctrl-X") "\r", INPUT_LINE, "after Ctrl-X");
}

UNIT_TEST(tab_completes_in_commands_only)
{
    assert_sends("/mo\t\r", INPUT_LINE, "/monitor ");
    assert_sends("/s\t\t\r", INPUT_LINE, "/s");
    assert_sends("see /mo\t\r", INPUT_LINE, "see /mo");
}

UNIT_TEST(tab_completes_arguments_and_lists_the_matches)
{
    assert_sends("/set te\t\r", INPUT_LINE, "/set temp ");
    assert_sends("/monitor fu\t\r", INPUT_LINE, "/monitor full ");
    assert_sends("/read /pro\tself/cmdl\t\r", INPUT_LINE, "/read /proc/self/cmdline ");
    assert_sends("/system /pro\t\r", INPUT_LINE, "/system /pro");
    type("/set to\t");
    assert_string_equal(editor_hint(), "top-k  top-p  ");
    assert_sends("k\r", INPUT_LINE, "/set top-k");
    assert_string_equal(editor_hint(), "");
}

UNIT_TEST(typed_quotes_make_a_block)
{
    assert_sends(QUOTES "\r/quit\r\rb\r" QUOTES "\r", INPUT_MESSAGE, "/quit\n\nb");
    assert_sends(UP "\r", INPUT_MESSAGE, "/quit\n\nb");
    assert_sends(QUOTES "a\rb" QUOTES " \r", INPUT_MESSAGE, "a\nb");
    assert_sends(QUOTES "say \"hi\"" QUOTES "\r", INPUT_MESSAGE, "say \"hi\"");
    assert_sends(QUOTES QUOTES "\r", INPUT_MESSAGE, "");
    assert_sends("/system " QUOTES "a\rb" QUOTES "\r", INPUT_LINE, "/system a\nb");
}

UNIT_TEST(a_docstring_neither_opens_nor_closes_a_block)
{
    assert_sends(QUOTES "a" QUOTES " is what?\r", INPUT_LINE, QUOTES "a" QUOTES " is what?");
    assert_sends(QUOTES "\r" QUOTES "a" QUOTES "\r" QUOTES "\r", INPUT_MESSAGE, QUOTES "a" QUOTES);
}

UNIT_TEST(pasted_quotes_are_text)
{
    assert_sends(PASTE(QUOTES "a") "\r", INPUT_MESSAGE, QUOTES "a");
    assert_sends(UP "\r", INPUT_MESSAGE, QUOTES "a");
    assert_sends("/system " PASTE(QUOTES "a") "\r", INPUT_LINE, "/system " QUOTES "a");
    assert_sends(QUOTES PASTE("a" QUOTES) "\r" QUOTES "\r", INPUT_MESSAGE, "a" QUOTES);
}

UNIT_TEST(lines_of_an_earlier_run_keep_their_kind)
{
    editor_remember("/quit\n\nnow", true);
    editor_remember("/set", false);
    assert_sends(UP UP "\r", INPUT_MESSAGE, "/quit\n\nnow");
    assert_sends(UP UP UP UP "\r", INPUT_LINE, "/set");
}

UNIT_TEST(a_replaced_input_line_is_literal_and_can_be_undone)
{
    type("mine");
    editor_replace("/quit");
    assert_sends("\r", INPUT_MESSAGE, "/quit");
    type("mine");
    editor_replace("other");
    assert_sends("\037\037\r", INPUT_LINE, "mine");
}

static void assert_origins(const char *bytes, const char *origins)
{
    assert_string_equal(type(bytes).origins, origins);
}

/* A second passes before each byte. */
static void type_by_hand(const char *bytes)
{
    struct keys keys = {0};
    struct key key;
    for (size_t i = 0; bytes[i]; i++) {
        keys_feed(&keys, (struct span){bytes + i, 1}, (double)i + 1);
        if (keys_next(&keys, INFINITY, &key))
            editor_press(key);
    }
    keys_free(&keys);
}

UNIT_TEST(each_byte_keeps_its_origin_through_edits)
{
    type_by_hand("aaa");
    type(LEFT PASTE("aa") "aaa" BACKSPACE);
    assert_origins("\r", "ttpp??t");
    type(PASTE("!ls") "\001");
    type_by_hand("!");
    assert_origins("\r", "tppp");
    type(PASTE("!ls"));
    type_by_hand("\025\031"); /* kill and yank */
    assert_origins("\r", "???");
    type_by_hand("!ls");
    editor_replace("!ls");
    assert_origins("\r", "ppp");
}

UNIT_TEST(a_block_keeps_its_origins_but_is_never_a_command)
{
    type_by_hand(QUOTES "\r!a");
    type(PASTE("b"));
    type_by_hand("c\r" QUOTES);
    assert_origins("\r", "ptpt");
}

UNIT_TEST(a_recalled_line_keeps_its_origins)
{
    editor_remember("!old", false);
    type(PASTE("/pasted") "\r");
    type_by_hand("!typed\r@a");
    assert_origins(UP UP DOWN DOWN "\r", "tt");
    assert_origins("\022typ\r", "tttttt");
    assert_sends("\022pas\r", INPUT_MESSAGE, "/pasted");
    assert_origins("\022old\r", "????");
}

UNIT_TEST(tab_completes_a_mention_and_a_shell_commands_paths)
{
    assert_sends("see (@/pro\tself/cmdl\t\r", INPUT_LINE, "see (@/proc/self/cmdline ");
    assert_sends("!cat /pro\t\r", INPUT_LINE, "!cat /proc/");
    assert_sends("a@/pro\t\r", INPUT_LINE, "a@/pro");
}

UNIT_TEST(shortcuts_leave_the_input_line_alone)
{
    type("a\033i");
    assert_int_equal(bindings_take_shortcut(), SHORTCUT_INSPECT);
    assert_int_equal(bindings_take_shortcut(), SHORTCUT_NONE);
    enter_vi_mode();
    type("b\030\005");
    assert_int_equal(bindings_take_shortcut(), SHORTCUT_EDITOR);
    assert_sends("\r", INPUT_LINE, "ab");
}

UNIT_TEST(ctrl_c_clears_the_input_line_in_the_midst_of_any_vi_command)
{
    static const char *const commands[] = {"3S", "d2", "c", "f", "r", "m", "2", "/"};
    enter_vi_mode();
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        type("some words\033");
        type(commands[i]);
        editor_cancel();
        assert_sends("new\r", INPUT_LINE, "new");
    }
}

UNIT_TEST(repeating_a_broken_vi_command_leaves_a_sound_line)
{
    enter_vi_mode();
    for (const char *key = "A\033S\033pd\033k."; *key; key++)
        type((char[]){*key, '\0'});
    assert_int_equal(strlen(editor_input_line().text.data), editor_input_line().text.size);
}

UNIT_TEST(a_search_shows_its_prompt_and_can_be_left)
{
    type("天気 fine\rother\r\022天");
    assert_contains(editor_input_line().prompt, "search)`天'");
    assert_sends(END PASTE("!") "\r", INPUT_LINE, "天気 fine!");
    assert_sends("\022oth" PASTE("an") "\r", INPUT_LINE, "another");
    type("\022oth");
    editor_cancel();
    assert_string_equal(editor_input_line().prompt, "> ");
    assert_sends("new\r", INPUT_LINE, "new");
}

UNIT_TEST(a_prefix_key_ends_a_search)
{
    assert_sends("found\r\022fo\030\025!\r", INPUT_LINE, "!found");
}

UNIT_TEST(editing_a_recalled_line_loses_neither_version)
{
    type("one\rtwo\r" UP "!" UP);
    assert_string_equal(editor_input_line().text.data, "one");
    type(DOWN);
    assert_string_equal(editor_input_line().text.data, "two");
    assert_sends(DOWN "\r", INPUT_LINE, "two!");
}

UNIT_TEST(a_search_may_start_from_a_recalled_line)
{
    assert_sends("J\rz" UP "\033pV\r" DOWN END "\025new\r", INPUT_LINE, "new");
    type(UP "!?\022!");
    assert_true(editor_input_line().cursor <= editor_input_line().text.size);
}

UNIT_TEST(a_cancelled_input_line_can_be_recalled)
{
    type("long thought\030");
    editor_cancel();
    assert_int_equal(editor_input_line().text.size, 0);
    assert_sends(UP "\r", INPUT_LINE, "long thought");
}

UNIT_TEST(ctrl_d_ends_only_an_empty_line)
{
    assert_int_equal(type("a\001\004").kind, INPUT_NONE);
    assert_int_equal(type("\004").kind, INPUT_END);
}

UNIT_TEST(a_lone_escape_does_not_swallow_the_next_key)
{
    type("\033");
    assert_sends("b\r", INPUT_LINE, "b");
}

#define EDITOR_TEST(name) cmocka_unit_test_setup_teardown(name, open_editor, close_editor)

int main(void)
{
    setenv("INPUTRC", "/dev/null", 1);
    setenv("LC_ALL", "C", 1);
    editor_use_utf8();
    const struct CMUnitTest tests[] = {
        EDITOR_TEST(repeating_a_broken_vi_command_leaves_a_sound_line),
        EDITOR_TEST(keys_edit_whole_characters),
        EDITOR_TEST(up_moves_in_the_input_line_before_it_recalls),
        EDITOR_TEST(up_follows_wrapped_rows),
        EDITOR_TEST(two_keys_add_a_line),
        EDITOR_TEST(a_pasted_slash_is_no_command),
        EDITOR_TEST(a_paste_survives_a_half_typed_command),
        EDITOR_TEST(tab_completes_in_commands_only),
        EDITOR_TEST(tab_completes_arguments_and_lists_the_matches),
        EDITOR_TEST(typed_quotes_make_a_block),
        EDITOR_TEST(a_docstring_neither_opens_nor_closes_a_block),
        EDITOR_TEST(pasted_quotes_are_text),
        EDITOR_TEST(lines_of_an_earlier_run_keep_their_kind),
        EDITOR_TEST(a_replaced_input_line_is_literal_and_can_be_undone),
        EDITOR_TEST(each_byte_keeps_its_origin_through_edits),
        EDITOR_TEST(a_block_keeps_its_origins_but_is_never_a_command),
        EDITOR_TEST(a_recalled_line_keeps_its_origins),
        EDITOR_TEST(tab_completes_a_mention_and_a_shell_commands_paths),
        EDITOR_TEST(shortcuts_leave_the_input_line_alone),
        EDITOR_TEST(ctrl_c_clears_the_input_line_in_the_midst_of_any_vi_command),
        EDITOR_TEST(a_search_shows_its_prompt_and_can_be_left),
        EDITOR_TEST(a_prefix_key_ends_a_search),
        EDITOR_TEST(editing_a_recalled_line_loses_neither_version),
        EDITOR_TEST(a_search_may_start_from_a_recalled_line),
        EDITOR_TEST(a_cancelled_input_line_can_be_recalled),
        EDITOR_TEST(ctrl_d_ends_only_an_empty_line),
        EDITOR_TEST(a_lone_escape_does_not_swallow_the_next_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
