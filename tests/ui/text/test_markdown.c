#include <locale.h>

#include "tests/support/unit.h"
#include "ui/text/code_block.h"
#include "ui/text/markdown.h"
#include "ui/text/wrap.h"

static struct span row_text(const struct rows *rows, size_t row)
{
    struct span text = {rows->styled.text.data + rows_start(rows, row),
                        rows->ends[row] - rows_start(rows, row)};
    while (text.size > 0 && strchr(" \t\n", text.data[text.size - 1]))
        text.size--;
    return text;
}

static void assert_shows(const char *markdown, int width, const char *expected)
{
    struct text_flow flow = {0};
    struct buffer shown = {0};
    flow_update_markdown(&flow, span_of(markdown), width);
    for (size_t row = 0; row < flow.rows.count; row++)
        buffer_printf(&shown, "%.*s\n", SPAN_ARGUMENTS(row_text(&flow.rows, row)));
    assert_string_equal(buffer_text(&shown), expected);
    buffer_free(&shown);
    rows_free(&flow.rows);
}

static unsigned look_of(const char *markdown, const char *word)
{
    struct text_flow flow = {0};
    flow_update_markdown(&flow, span_of(markdown), 80);
    const char *text = buffer_text(&flow.rows.styled.text);
    assert_contains(text, word);
    unsigned look = styled_attributes(&flow.rows.styled, (size_t)(strstr(text, word) - text));
    rows_free(&flow.rows);
    return look;
}

UNIT_TEST(blocks_have_margins_and_gaps)
{
    assert_shows("# Title\ntext\nmore\n\n---\n", 10, "Title\n\ntext\nmore\n\n----------\n");
    assert_shows("* one two three\n  * four\n\n9. a\n\n9. b", 12,
                 "- one two\n  three\n  - four\n\n9. a\n\n9. b\n");
    assert_shows("> ```\n> a\n>\n> > b\n> ```\nc", 20, "> | [1]\n> | a\n> |\n> | > b\n\nc\n");
    assert_shows("> a\n>\n> > b", 20, "> a\n>\n> > b\n");
    assert_shows("```c\na;\n\n  b;\n```\n\n1. x\n   ~~~\n   never closed", 20,
                 "| c [1]\n| a;\n|\n|   b;\n\n1. x\n   | [2]\n   | never closed\n");
}

UNIT_TEST(no_text_is_swallowed)
{
    assert_shows("[1]: http://a.b\n\n<b>x</b> &amp; `y[0]:`", 40,
                 "[1]: http://a.b\n\n<b>x</b> &amp; y[0]:\n");
    assert_shows("[label](http://a.b) [http://c.d](http://c.d) [e](http://f/(g))", 60,
                 "label (http://a.b) http://c.d e (http://f/(g))\n");
}

UNIT_TEST(a_table_aligns_then_wraps_then_stacks)
{
    static const char table[] = "|name|n|\n|---|--:|\n|天気 and more|12345|\n|b|6|";
    assert_shows(table, 40,
                 "name               n\n-------------  -----\n天気 and more  12345\n"
                 "b                  6\n");
    assert_shows(table, 16,
                 "name           n\n---------  -----\n天気 and   12345\nmore\nb              6\n");
    assert_shows(table, 9, "name\nn\n\n天気 and\nmore\n12345\n\nb\n6\n");
}

UNIT_TEST(spans_and_code_have_looks)
{
    assert_int_equal(look_of("## head", "head"), STYLE_HEADING);
    assert_int_equal(look_of("***both*** plain", "both"), EMPHASIS_BOLD | EMPHASIS_ITALIC);
    assert_int_equal(look_of("***both*** plain", "plain"), STYLE_TEXT);
    assert_int_equal(look_of("a `code`", "code"), STYLE_TERM);

    static const char code[] = "```Python\nif iffy == 42: # why\n  return 'a\\'for' + z\n```";
    assert_int_equal(look_of(code, "if "), STYLE_KEYWORD);
    assert_int_equal(look_of(code, "iffy"), STYLE_TEXT);
    assert_int_equal(look_of(code, "42"), STYLE_NUMBER);
    assert_int_equal(look_of(code, "why"), STYLE_COMMENT);
    assert_int_equal(look_of(code, "for"), STYLE_STRING);
    assert_int_equal(look_of(code, "z"), STYLE_TEXT);
    assert_int_equal(look_of("```c\n/* a\nint */ x", "int"), STYLE_COMMENT);
    assert_int_equal(look_of("```text\nif 42", "42"), STYLE_TEXT);
}

UNIT_TEST(ordinary_emphasis_is_rendered)
{
    static const struct {
        const char *markdown, *shown, *word;
        unsigned look;
    } cases[] = {
        {"**Note:** a", "Note: a\n", "Note", EMPHASIS_BOLD},
        {"It is **42**.", "It is 42.\n", "42", EMPHASIS_BOLD},
        {"(**$5** or **$10**)", "($5 or $10)\n", "$10", EMPHASIS_BOLD},
        {"**a*b** c", "a*b c\n", "a*b", EMPHASIS_BOLD},
        {"**__init__.py**", "__init__.py\n", "__init__", EMPHASIS_BOLD},
        {"**Use **kwargs here**", "Use **kwargs here\n", "kwargs", EMPHASIS_BOLD},
        {"**`x`**: y", "x: y\n", "x", STYLE_TERM | EMPHASIS_BOLD},
        {"a *word*, b", "a word, b\n", "word", EMPHASIS_ITALIC},
        {"*Dune (1965).*", "Dune (1965).\n", "Dune", EMPHASIS_ITALIC},
        {"_two words_ a", "two words a\n", "two", EMPHASIS_ITALIC},
        {"**a *b***", "a b\n", "b", EMPHASIS_BOLD | EMPHASIS_ITALIC},
        {"*a **b** c*", "a b c\n", "b", EMPHASIS_BOLD | EMPHASIS_ITALIC},
        {"**_a_**", "a\n", "a", EMPHASIS_BOLD | EMPHASIS_ITALIC},
        {"这是**“重点”**和**其他**。", "这是“重点”和其他。\n", "重点", EMPHASIS_BOLD},
        {"这是*斜体*。", "这是斜体。\n", "斜体", EMPHASIS_ITALIC},
        {"**굵게**입니다", "굵게입니다\n", "굵게", EMPHASIS_BOLD},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_shows(cases[i].markdown, 80, cases[i].shown);
        assert_int_equal(look_of(cases[i].markdown, cases[i].word), cases[i].look);
    }
}

UNIT_TEST(the_lines_of_a_diff_have_looks)
{
    static const char diff[] = "```diff\n--- old\n+++ new\n@@ -1 +1 @@\n same\n--- gone\n-x\n+come";
    assert_int_equal(look_of(diff, "old"), STYLE_STRONG);
    assert_int_equal(look_of(diff, "new"), STYLE_STRONG);
    assert_int_equal(look_of(diff, "@@"), STYLE_TERM);
    assert_int_equal(look_of(diff, "same"), STYLE_TEXT);
    assert_int_equal(look_of(diff, "gone"), STYLE_REMOVED);
    assert_int_equal(look_of(diff, "come"), STYLE_ADDED);
    assert_int_equal(look_of("```patch a.c\n-gone", "gone"), STYLE_REMOVED);
}

UNIT_TEST(code_blocks_are_found_by_the_numbers_shown)
{
    struct span text = span_of("```a\none\n```\n\n- item\n  ```\n  x[0]:\n   two\n");
    struct buffer code = {0};
    assert_int_equal(code_block_find(text, 3, &code), 2);
    assert_int_equal(code.size, 0);
    code_block_find(text, 2, &code);
    assert_string_equal(buffer_text(&code), "x[0]:\n two\n");
    buffer_free(&code);
}

UNIT_TEST(only_the_open_block_is_laid_out_again)
{
    static const char text[] = "one\n\n- two\n\n- three\n\n```\nfour\n\nfive\nsix";
    struct text_flow flow = {0};
    for (size_t size = 1; size < sizeof text; size++)
        flow_update_markdown(&flow, (struct span){text, size}, 20);
    assert_int_equal(flow.parts.start, strstr(text, "```") - text);
    rows_free(&flow.rows);
}

UNIT_TEST(deep_nesting_keeps_its_text)
{
    struct buffer text = {0};
    for (int i = 0; i < 500; i++)
        buffer_append_text(&text, "> - ");
    buffer_append_text(&text, "**core**");
    assert_int_equal(look_of(text.data, "core"), EMPHASIS_BOLD);
    buffer_free(&text);
}

static void make_random_text(unsigned *seed, struct buffer *text)
{
    /* clang-format off */
    static const char *const pieces[] = {
        "\n", "\n", "\n\n", "\n\n", "\n\n", "word", "two words ", "天気", " ", "  ", "    ", "\t",
        "- ", "* ", "1. ", "> ", "# ", "---", "===", "```", "```c\n", "```md\n", "\n```\n", "~~~\n",
        "**", "`", "|", "|a|b|\n|---|:-:|\n", "[x]", ": y", "(http://z)", "\\", "$$", "/*", "\"",
    };
    /* clang-format on */
    for (int count = rand_r(seed) % 60; count > 0; count--)
        buffer_append_text(text, pieces[(size_t)rand_r(seed) % COUNT_OF(pieces)]);
}

static bool same_rows(const struct rows *a, const struct rows *b)
{
    return a->count == b->count &&
           (a->count == 0 || memcmp(a->ends, b->ends, a->count * sizeof *a->ends) == 0) &&
           strcmp(buffer_text(&a->styled.text), buffer_text(&b->styled.text)) == 0 &&
           memcmp(buffer_text(&a->styled.attributes), buffer_text(&b->styled.attributes),
                  a->styled.attributes.size) == 0;
}

UNIT_TEST(streamed_is_the_same_as_whole)
{
    size_t settled = 0;
    for (unsigned trial = 0; trial < 2000; trial++) {
        unsigned seed = trial;
        struct buffer text = {0};
        make_random_text(&seed, &text);
        int width = 2 + rand_r(&seed) % 40;
        struct text_flow streamed = {0}, whole = {0};
        for (size_t size = 0; size < text.size;) {
            for (int step = trial % 2 ? rand_r(&seed) % 12 : 0; step >= 0 && size < text.size;
                 step--)
                size += grapheme_at(buffer_span(&text), size).size;
            flow_update_markdown(&streamed, (struct span){text.data, size}, width);
        }
        flow_update_markdown(&whole, buffer_span(&text), width);
        if (!same_rows(&streamed.rows, &whole.rows))
            fail_msg("seed %u differs:\n%s", trial, text.data);
        for (size_t row = 0; row < whole.rows.count; row++)
            assert_in_range(grapheme_measure(row_text(&whole.rows, row)), 0, width);
        settled += streamed.parts.start > 0;
        rows_free(&streamed.rows);
        rows_free(&whole.rows);
        buffer_free(&text);
    }
    assert_true(settled > 1000);
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_have_margins_and_gaps),
        cmocka_unit_test(no_text_is_swallowed),
        cmocka_unit_test(a_table_aligns_then_wraps_then_stacks),
        cmocka_unit_test(spans_and_code_have_looks),
        cmocka_unit_test(ordinary_emphasis_is_rendered),
        cmocka_unit_test(the_lines_of_a_diff_have_looks),
        cmocka_unit_test(code_blocks_are_found_by_the_numbers_shown),
        cmocka_unit_test(only_the_open_block_is_laid_out_again),
        cmocka_unit_test(deep_nesting_keeps_its_text),
        cmocka_unit_test(streamed_is_the_same_as_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
