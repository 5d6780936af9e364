#include <locale.h>

#include "engine/base/buffer.h"
#include "tests/support/unit.h"
#include "ui/text/wrap.h"

#define ACUTE "\xCC\x81"
#define JOINER "\xE2\x80\x8D"

/* `expected` has a bar after each row. */
static void assert_wraps(const char *text, int width, const char *expected)
{
    struct buffer rows = {0};
    for (struct wrapped_row row = {0}; !row.last;) {
        row = wrap_row(span_of(text), row.next, width);
        buffer_printf(&rows, "%.*s|", SPAN_ARGUMENTS(wrap_row_text(span_of(text), row)));
    }
    assert_string_equal(buffer_text(&rows), expected);
    buffer_free(&rows);
}

UNIT_TEST(rows_break_after_spaces)
{
    assert_wraps("the quick brown fox", 9, "the quick |brown fox|");
    assert_wraps("the quick brown fox", 8, "the |quick |brown |fox|");
    assert_wraps("a      b", 3, "a      |b|");
}

UNIT_TEST(newlines_and_indents_are_kept)
{
    assert_wraps("", 5, "|");
    assert_wraps("a\n\n  b\n", 5, "a||  b||");
    assert_wraps("  abcdefg", 6, "  abcd|efg|");
    assert_wraps("\tabcd", 6, "\tab|cd|");
}

UNIT_TEST(a_long_word_is_cut)
{
    assert_wraps("a bcdefghij k", 4, "a |bcde|fghi|j k|");
}

UNIT_TEST(wide_characters_never_straddle_the_edge)
{
    assert_wraps("天気予報", 4, "天気|予報|");
    assert_wraps("天気予報", 5, "天気|予報|");
    assert_wraps("a 天気abc", 7, "a 天気|abc|");
    assert_wraps("天気", 1, "天|気|");
}

UNIT_TEST(a_cluster_stays_whole)
{
    assert_wraps("abe" ACUTE "f", 3, "abe" ACUTE "|f|");
    assert_wraps("a👩" JOINER "🚀b", 4, "a|👩" JOINER "🚀|b|");
    assert_wraps("🇫🇷🇩🇪", 3, "🇫🇷|🇩🇪|");
}

UNIT_TEST(joiners_are_kept_and_jamo_are_composed)
{
    static const struct {
        const char *text;
        const wchar_t *glyphs;
        int width;
    } cases[] = {
        {"\u06CC\u200C", L"\u06CC\u200C", 1}, {"👩" JOINER "🚀", L"👩\u200D🚀", 4},
        {"\u1112\u1161\u11AB", L"한", 2},     {"하\u11AB", L"한", 2},
        {"\u1112\u119E", L"\u1112\u119E", 2},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct grapheme grapheme = grapheme_at(span_of(cases[i].text), 0);
        assert_int_equal(grapheme.size, strlen(cases[i].text));
        assert_int_equal(grapheme.width, cases[i].width);
        assert_int_equal(grapheme.glyph_count, wcslen(cases[i].glyphs));
        assert_int_equal(wmemcmp(grapheme.glyphs, cases[i].glyphs, wcslen(cases[i].glyphs)), 0);
    }
}

UNIT_TEST(more_text_changes_only_the_last_row)
{
    const char *text = "some words, averyveryverylongone\n\n  and   an indent ";
    for (int width = 1; width < 12; width++) {
        for (size_t size = 0; size < strlen(text); size++) {
            struct span part = {text, size};
            for (struct wrapped_row row = wrap_row(part, 0, width); !row.last;
                 row = wrap_row(part, row.next, width))
                assert_int_equal(row.next, wrap_row(span_of(text), row.start, width).next);
        }
    }
}

UNIT_TEST(any_text_is_wrapped_whole_and_fits)
{
    static const char *const pieces[] = {"a",  "word", " ",         "   ",        "\n",   "\t",
                                         "天", "🇫🇷",   ("e" ACUTE), ("a" JOINER), "\033", "\xF0"};
    for (unsigned trial = 0; trial < 2000; trial++) {
        unsigned seed = trial;
        struct buffer text = {0}, joined = {0};
        for (int count = rand_r(&seed) % 80; count > 0; count--)
            buffer_append_text(&text, pieces[(size_t)rand_r(&seed) % COUNT_OF(pieces)]);
        int width = TAB_WIDTH + rand_r(&seed) % 30;
        for (struct wrapped_row row = {0}; !row.last;) {
            row = wrap_row(buffer_span(&text), row.next, width);
            struct span shown = wrap_row_text(buffer_span(&text), row);
            buffer_printf(&joined, "%.*s%s", SPAN_ARGUMENTS(shown), row.next > row.end ? "\n" : "");
            while (shown.size > 0 && strchr(" \t", shown.data[shown.size - 1]))
                shown.size--;
            assert_in_range(grapheme_measure(shown), 0, width);
        }
        assert_string_equal(buffer_text(&joined), buffer_text(&text));
        buffer_free(&text);
        buffer_free(&joined);
    }
}

UNIT_TEST(no_control_becomes_a_glyph)
{
    const char *const unsafe[] = {"\033", "\a", "\r", "\x7F", "\xC2\x9B", "\x9B", "\xF0"};
    for (size_t i = 0; i < COUNT_OF(unsafe); i++) {
        struct grapheme grapheme = grapheme_at(span_of(unsafe[i]), 0);
        assert_int_equal(grapheme.size, strlen(unsafe[i]));
        assert_int_equal(grapheme.glyph_count, 1);
        assert_int_equal(grapheme.glyphs[0], 0xFFFD);
    }
}

UNIT_TEST(what_terminals_disagree_on_is_not_drawn)
{
    assert_int_equal(grapheme_at(span_of("\u200F"), 0).glyph_count, 0);
    assert_int_equal(grapheme_at(span_of(ACUTE), 0).glyph_count, 0);
    assert_int_equal(grapheme_at(span_of("\u2764\uFE0F"), 0).glyph_count, 1);
    assert_int_equal(grapheme_measure(span_of("👍🏽")), 2);
}

UNIT_TEST(cursor_places_and_offsets_agree)
{
    struct span text = span_of("ab 天気\ncd");
    const struct {
        size_t offset;
        struct wrapped_place place;
    } cases[] = {{0, {0, 0}}, {2, {0, 2}},  {3, {1, 0}}, {6, {1, 2}},
                 {9, {1, 4}}, {10, {2, 0}}, {12, {2, 2}}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct wrapped_place place = wrap_place_of(text, 4, cases[i].offset);
        assert_int_equal(place.row, cases[i].place.row);
        assert_int_equal(place.column, cases[i].place.column);
        assert_int_equal(wrap_offset_of(text, 4, place), cases[i].offset);
    }
    assert_int_equal(wrap_offset_of(text, 4, (struct wrapped_place){0, 4}), 2);
    assert_int_equal(wrap_offset_of(text, 4, (struct wrapped_place){1, 3}), 6);
    assert_int_equal(wrap_offset_of(text, 4, (struct wrapped_place){9, 0}), text.size);
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_break_after_spaces),
        cmocka_unit_test(newlines_and_indents_are_kept),
        cmocka_unit_test(a_long_word_is_cut),
        cmocka_unit_test(wide_characters_never_straddle_the_edge),
        cmocka_unit_test(a_cluster_stays_whole),
        cmocka_unit_test(joiners_are_kept_and_jamo_are_composed),
        cmocka_unit_test(more_text_changes_only_the_last_row),
        cmocka_unit_test(any_text_is_wrapped_whole_and_fits),
        cmocka_unit_test(no_control_becomes_a_glyph),
        cmocka_unit_test(what_terminals_disagree_on_is_not_drawn),
        cmocka_unit_test(cursor_places_and_offsets_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
