/* Rendering never changes a number, a name, a path, a pattern or a formula. */
#include <ctype.h>
#include <locale.h>

#include "tests/support/unit.h"
#include "ui/text/code_block.h"
#include "ui/text/markdown.h"

enum {
    WIDE = 2000,
    TRIALS = 3000,
};

/* clang-format off */
static const char *const literals[] = {
    "2*3*4 = 24", "(17*20)", "2**10 + 2**3", "a*b*c", "5 * 3 * 2", "x ** 2 + y ** 2", "5 *3* 2",
    "(a+b)*(c+d)*(e)", "2*(x)*y", "长*宽*高", "单价*数量*折扣", "α*β*γ", "x_1 + y_1", "a_{i} b_{j}",
    "__init__", "__init__.py", "_private", "_x_", "snake_case_name", "__FILE__", "obj.__dict__",
    "**kwargs", "*args", "f(*args, **kwargs)", "char **argv", "int *p", "(*p)*(*q)", "void (*f)()",
    "*.c", "*.*", "**/*.py", "src/**", "**/test/**", "a/*/b/*", "\"*foo*\"", "*test*.py", "/* a */",
    ".*", "[a-z]*", "^\\d+\\.\\d*$", "(a|b)*c", "\\*x\\*", "s/\\(a\\)/\\1/", "~5 to ~10", "~/a ~/b",
    "~~x~~", "D:\\data\\_old", "\\\\host\\share", "C:\\dir\\", "\\(x^2\\)", "\\[ a \\]", "\\{ \\_ \\\\",
    "\\(a *b* c\\)", "$a *b* c$", "$x_1 * y_1$", "$$a **b** c$$", "&amp; &lt; &#x41;", "a[i](x)",
    "f[0](1)", "[a](b)", "![a](b.png)", "[a](http://b.c \"title\")", "[1]: http://a.b", "<T>",
    "Vec<Box<T>>", "<http://a.b>", "<!-- c -->", "http://a.b/_c_/*d*", "x=`date`", "C#", "a || b",
    "3 *x* y", "x **2 + y** 2", "COUNT(*)", "p < .01**",
};
/* clang-format on */

/* The rows without the blanks at their ends. The caller frees them. */
static struct buffer show(const char *markdown, int width)
{
    struct text_flow flow = {0};
    struct buffer shown = {0};
    flow_update_markdown(&flow, span_of(markdown), width);
    for (size_t row = 0; row < flow.rows.count; row++) {
        const char *text = flow.rows.styled.text.data;
        size_t start = rows_start(&flow.rows, row), end = flow.rows.ends[row];
        while (end > start && isspace((unsigned char)text[end - 1]))
            end--;
        buffer_append_text(&shown, row > 0 ? "\n" : "");
        buffer_append(&shown, text + start, end - start);
    }
    rows_free(&flow.rows);
    return shown;
}

static void assert_shows(const char *markdown, const char *expected)
{
    struct buffer shown = show(markdown, WIDE);
    assert_string_equal(buffer_text(&shown), expected);
    buffer_free(&shown);
}

UNIT_TEST(literals_are_shown_as_written)
{
    for (size_t i = 0; i < COUNT_OF(literals); i++)
        assert_shows(literals[i], literals[i]);
}

UNIT_TEST(lines_that_resemble_blocks_are_shown_as_written)
{
    /* clang-format off */
    static const char *const texts[] = {
        "- 5", "+ 3", "* 2", "- x", "-", "1)", "2024.", "2024. A year", "007. a", "1) a\n2) b",
        "2. a\n5. b\n7. c", "1. a\n1. b", "#include <a.h>", "# 1", "# of items", "#", "> 5", ">= 5",
        ">>> 1 + 1", ">out.txt", "> -0.5", "a\n---", "a\n===", "---\nkey: 1\n---", "- - -",
        "* * * * * run", "*/5 * * * * run", "  12\n+ 30\n----\n  42", "a \\\nb \\", "~~~^~~",
        "Title\n~~~~~\ntext", "def f():\n    if a:\n        return 1", "$$\na\n* bc\n> de *f* g\n$$",
        "\\[\n* ab\n\\]", "*a\nb*", "`a\nb`", "a | b", "* ab = 3",
    };
    /* clang-format on */
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_shows(texts[i], texts[i]);
    assert_shows("## C# ##", "C# ##");
    assert_shows("```c title=\"a_1*.c\" {2}\n```\n3. x", "| c title=\"a_1*.c\" {2} [1]\n\n3. x");
}

UNIT_TEST(a_number_survives_where_its_margin_has_no_room)
{
    struct buffer shown = show("1. 22. 333. a", 11);
    assert_string_equal(buffer_text(&shown), "1. 22.\n   333. a");
    buffer_free(&shown);
}

UNIT_TEST(every_cell_of_a_table_survives_in_its_column)
{
    static const char *const rows[][2] = {
        {"| a | b | c | d |", "a        b | c | d"},
        {"| `a|b` | c |", "a|b      c"},
        {"| P(A|B) | c |", "P(A|B)   c"},
        {"| a \\| b | c |", "a \\| b   c"},
        {"| a || b | c |", "a || b   c"},
        {"| |x| | c |", "|x|      c"},
        {"|$|x|$|c|", "$|x|$    c"},
        {"||c|", "         c"},
        {"| **a | b** |", "**a      b**"},
        {"|$1|$2|", "$1       $2"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct buffer table = {0};
        buffer_printf(&table, "| heading | h |\n|---|---|\n%s", rows[i][0]);
        struct buffer shown = show(table.data, WIDE);
        assert_string_equal(strrchr(shown.data, '\n') + 1, rows[i][1]);
        buffer_free(&shown);
        buffer_free(&table);
    }
    assert_shows("a|b|c\n---|---", "a  b|c\n-  ---");
    assert_shows("Before:\na|b\n---|---\n# After", "Before:\n\na  b\n-  -\n\nAfter");
}

UNIT_TEST(a_block_keeps_its_tabs_and_inner_fences)
{
    static const char *const blocks[] = {
        "# Use\n\n```sh\nls\n\npwd\n```\n\nDone *now*.\n",
        "Run:\n```\nls\n\npwd\n```\n\nOr:\n\n```\nid\n```\n",
        "1. Run\n   ```sh\n   ls\n   ```\n",
        "~~~\na\n~~~\n",
        "all:\n\tcc a.c  \n",
    };
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        struct buffer text = {0}, code = {0};
        buffer_printf(&text, "Here:\n\n```markdown\n%s```\nThen:\n```sh\nlast\n```", blocks[i]);
        assert_int_equal(code_block_find(buffer_span(&text), 1, &code), 2);
        assert_string_equal(buffer_text(&code), blocks[i]);
        buffer_free(&text);
        buffer_free(&code);
    }
}

#define PICK(seed, array) (array)[(size_t)rand_r(seed) % COUNT_OF(array)]

/* Appends literals, and words with markup, both as written and as they must be shown. */
static void add_sentence(unsigned *seed, struct buffer *text, struct buffer *expected)
{
    static const char *const words[][2] = {
        {"**bold**", "bold"}, {"*in italics*", "in italics"},   {"`a*b_`", "a*b_"},
        {"plain", "plain"},   {"是**重点：**的", "是重点：的"}, {"**a*3**", "a*3"},
    };
    buffer_append_text(text, "So");
    buffer_append_text(expected, "So");
    for (int count = 1 + rand_r(seed) % 6; count > 0; count--) {
        const char *const *word = PICK(seed, words), *literal = PICK(seed, literals);
        bool is_literal = rand_r(seed) % 3 > 0;
        buffer_printf(text, " %s", is_literal ? literal : word[0]);
        buffer_printf(expected, " %s", is_literal ? literal : word[1]);
    }
}

UNIT_TEST(literals_survive_among_markup_in_any_block)
{
    static const char *const blocks[][2] = {
        {"", ""}, {"## ", ""}, {"> ", "> "}, {"- ", "- "}, {"17) ", "17) "}, {"> 3. ", "> 3. "},
    };
    for (unsigned trial = 0; trial < TRIALS; trial++) {
        unsigned seed = trial;
        struct buffer text = {0}, expected = {0};
        const char *const *block = PICK(&seed, blocks);
        buffer_append_text(&text, block[0]);
        buffer_append_text(&expected, block[1]);
        add_sentence(&seed, &text, &expected);
        assert_shows(text.data, expected.data);
        buffer_free(&text);
        buffer_free(&expected);
    }
}

/* Removes blanks and whatever may be markup, and the numbers that code blocks are given. */
static void keep_content(struct buffer *text)
{
    size_t size = 0;
    for (const char *at = buffer_text(text); *at; at++) {
        if (at[0] == '[' && isdigit((unsigned char)at[1]))
            at = strchr(at, ']');
        else if (!strchr(" \t\n*_`~#>|-", *at))
            text->data[size++] = *at;
    }
    buffer_truncate(text, size);
}

UNIT_TEST(any_mix_of_markup_keeps_all_other_characters_in_order)
{
    /* clang-format off */
    static const char *const pieces[] = {
        "\n", "\n", "\n", "\n\n", " ", "  ", "    ", "\t", "ab", "天", "42", "- ", "+ ", "* ", "1. ",
        "7) ", "30. ", "> ", "# ", "---", "===", "```", "```md\n", "~~~", "*", "**", "_", "`", "|",
        " | ", "\na|b\n---|---\n", "\n|c|\n|---|\n", "[x]", ": y", "(z)", "\\", "<p", "&lt;", "$", "!",
    };
    /* clang-format on */
    for (unsigned trial = 0; trial < 10 * TRIALS; trial++) {
        unsigned seed = trial;
        struct buffer text = {0}, written = {0};
        for (int count = 1 + rand_r(&seed) % 40; count > 0; count--)
            buffer_append_text(&text, PICK(&seed, pieces));
        buffer_append_text(&written, buffer_text(&text));
        struct buffer shown = show(buffer_text(&text), WIDE / 10);
        keep_content(&written);
        keep_content(&shown);
        if (strcmp(buffer_text(&shown), buffer_text(&written)) != 0)
            fail_msg("seed %u shows %s for:\n%s", trial, buffer_text(&shown), text.data);
        buffer_free(&text);
        buffer_free(&written);
        buffer_free(&shown);
    }
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(literals_are_shown_as_written),
        cmocka_unit_test(lines_that_resemble_blocks_are_shown_as_written),
        cmocka_unit_test(a_number_survives_where_its_margin_has_no_room),
        cmocka_unit_test(every_cell_of_a_table_survives_in_its_column),
        cmocka_unit_test(a_block_keeps_its_tabs_and_inner_fences),
        cmocka_unit_test(literals_survive_among_markup_in_any_block),
        cmocka_unit_test(any_mix_of_markup_keeps_all_other_characters_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
