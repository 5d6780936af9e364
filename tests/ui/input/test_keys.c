#include <math.h>

#include "tests/support/unit.h"
#include "ui/input/keys.h"

/* Keys for the editor appear as their bytes, pastes in braces, and others as their number. */
static void take_all(struct keys *keys, double now, struct buffer *seen)
{
    for (struct key key; keys_next(keys, now, &key);) {
        if (key.kind == PRESS_EDIT)
            buffer_printf(seen, "%.*s|", SPAN_ARGUMENTS(key.text));
        else if (key.kind == PRESS_PASTE)
            buffer_printf(seen, "{%s}|", key.text.data);
        else
            buffer_printf(seen, "#%d|", key.kind);
    }
}

/* The result must not depend on how the bytes were cut into reads. */
static void assert_keys(const char *bytes, const char *expected)
{
    size_t size = strlen(bytes);
    for (size_t step = 1; step <= size; step++) {
        struct keys keys = {0};
        struct buffer seen = {0};
        for (size_t offset = 0; offset < size; offset += step) {
            keys_feed(&keys, (struct span){bytes + offset, size_min(step, size - offset)}, 0);
            take_all(&keys, 0, &seen);
        }
        assert_string_equal(buffer_text(&seen), expected);
        assert_true(isinf(keys_deadline(&keys)));
        buffer_free(&seen);
        keys_free(&keys);
    }
}

static void assert_named(const char *bytes, enum key_kind kind)
{
    struct buffer expected = {0};
    buffer_printf(&expected, "#%d|", kind);
    assert_keys(bytes, buffer_text(&expected));
    buffer_free(&expected);
}

UNIT_TEST(characters_and_sequences_arrive_whole)
{
    assert_keys("a天😀\r", "a|天|😀|\r|");
    assert_keys("\033[A\033OD\033[3~\033[1;5C\033b\033\r",
                "\033[A|\033OD|\033[3~|\033[1;5C|\033b|\033\r|");
}

UNIT_TEST(the_screens_keys_are_named)
{
    assert_named("\003", PRESS_INTERRUPT);
    assert_named("\032", PRESS_SUSPEND);
    assert_named("\033OP", PRESS_HELP);
    assert_named("\033[12~", PRESS_MONITOR);
    assert_named("\033[[C", PRESS_ZOOM);
    assert_named("\033[5~", PRESS_PAGE_UP);
    assert_named("\033[<65;120;40M", PRESS_WHEEL_DOWN);
}

UNIT_TEST(enter_with_a_modifier_is_alt_enter)
{
    assert_keys("\033[13;2u\033[27;2;13~\033OM", "\033\r|\033\r|\033\r|");
    assert_keys("\033[13;5u\033[27;3;13~\033[13;130u\033[57414;2u", "\033\r|\033\r|\033\r|\033\r|");
    assert_keys("\033[13u\033[13;1u\033[13;129u", "\r|\r|\r|");
}

UNIT_TEST(other_extended_keys_get_their_traditional_bytes)
{
    assert_keys("\033[27;3;98~\033[97;5u\033[97;2u\033[32;2u\033[127;3u\033[233;2u",
                "\033b|\001|A| |\033\177|É|");
    assert_named("\033[27;5;99~", PRESS_INTERRUPT);
    assert_named("\033[27u", PRESS_ESCAPE);
    assert_named("\033[27;2;9~", PRESS_BACK_TAB);
    assert_keys("a\033[49;5u\033[97;9u\033[57399u\033[55296u\033[9999999u\033[-1u\033[97;0ub",
                "a|b|");
}

UNIT_TEST(unknown_sequences_and_bad_bytes_leave_no_litter)
{
    assert_keys("a\033[24~b\033[<0;1;1Mc\033[M !!d\033[201~e", "a|b|c|d|e|");
    assert_keys("\xFFx\xE5y\xC0\x80z", "x|y|z|");
    assert_keys("\033[1;\r", "\r|");
}

UNIT_TEST(a_paste_is_one_key_whatever_ends_its_lines)
{
    assert_keys("x\033[200~a\nb\rc\r\nd\r\033[201~y", "x|{a\nb\nc\nd\n}|y|");
    assert_keys("\033[200~\033[201~", "{}|");
}

UNIT_TEST(a_paste_holds_no_keys)
{
    assert_keys("\033[200~\t\003\033[A\xFF\033[201~", "{\t␃␛[A\uFFFD}|");
}

UNIT_TEST(a_lone_escape_and_an_unclosed_paste_time_out)
{
    const struct {
        const char *bytes;
        enum key_kind kind;
    } cases[] = {{"\033", PRESS_ESCAPE}, {"\033[200~text", PRESS_PASTE}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct keys keys = {0};
        struct key key;
        keys_feed(&keys, span_of(cases[i].bytes), 10);
        assert_false(keys_next(&keys, 10.01, &key));
        assert_true(keys_next(&keys, keys_deadline(&keys), &key));
        assert_int_equal(key.kind, cases[i].kind);
        assert_true(isinf(keys_deadline(&keys)));
        keys_free(&keys);
    }
}

UNIT_TEST(ctrl_c_jumps_the_queue_and_spares_the_rest)
{
    struct keys keys = {0};
    struct key key;
    struct buffer seen = {0};
    keys_feed(&keys, span_of("a\033[A\003b"), 0);
    assert_true(keys_next_urgent(&keys, &key));
    assert_int_equal(key.kind, PRESS_INTERRUPT);
    assert_false(keys_next_urgent(&keys, &key));
    take_all(&keys, 0, &seen);
    assert_string_equal(buffer_text(&seen), "a|\033[A|b|");
    buffer_free(&seen);
    keys_free(&keys);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(characters_and_sequences_arrive_whole),
        cmocka_unit_test(the_screens_keys_are_named),
        cmocka_unit_test(enter_with_a_modifier_is_alt_enter),
        cmocka_unit_test(other_extended_keys_get_their_traditional_bytes),
        cmocka_unit_test(unknown_sequences_and_bad_bytes_leave_no_litter),
        cmocka_unit_test(a_paste_is_one_key_whatever_ends_its_lines),
        cmocka_unit_test(a_paste_holds_no_keys),
        cmocka_unit_test(a_lone_escape_and_an_unclosed_paste_time_out),
        cmocka_unit_test(ctrl_c_jumps_the_queue_and_spares_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
