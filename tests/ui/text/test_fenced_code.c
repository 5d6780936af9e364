#include "tests/support/unit.h"
#include "ui/text/code_block.h"
#include "ui/text/fenced_code.h"

/* Also checks that /write would take the same code. */
static struct fenced_code gives(const char *text, bool all, const char *expected)
{
    SCOPED_BUFFER code = {0};
    struct fenced_code found = fenced_code_extract(text, all, &code);
    assert_string_equal(buffer_text(&code), expected);
    if (found.blocks > 0 && !all) {
        buffer_truncate(&code, 0);
        assert_int_equal(code_block_find(span_of(text), 1, &code), found.blocks);
        assert_string_equal(buffer_text(&code), expected);
    }
    return found;
}

UNIT_TEST(code_keeps_its_bytes)
{
    gives("Here:\n```make\nall:\n\tcc a.c  \n\n```\nDone.", false, "all:\n\tcc a.c  \n\n");
    gives("```bat\r\necho\r\n\r\nunix\n\f\n```\r\n", false, "echo\r\n\r\nunix\n\f\n");
    gives("~~~\n```\n~~~", false, "```\n");
}

UNIT_TEST(carriage_returns_stay_on_their_lines)
{
    gives("a|b\r\n-|-\r\n1||\r\n```\n\r\n\n\ra\rb\r\nc\n```", false, "\r\n\n\ra\rb\r\nc\n");
    gives("A\r\n\r\n$$\nx\n$$\n\n- b\n  ```\n   \r\n  c\r\n  ```", false, " \r\nc\r\n");
    gives("```\r\na\r\n```\r\n\r\n```\nb\n```\n\n```\nc\r\n```", true, "a\r\n\r\nb\n\nc\r\n");
}

UNIT_TEST(code_may_lack_the_margin_of_its_list_item)
{
    assert_int_equal(gives("1. Do:\n   ```\nls\n```\nDone.", false, "ls\n").blocks, 1);
    gives("1. Do:\n    ```py\nif a:\n    b\n\nc\n    ```\n2. Done.", false, "if a:\n    b\n\nc\n");
    gives("1. Do:\n   ```\n  a\n   b\n  ```\nDone.", false, "a\n b\n");
}

UNIT_TEST(any_line_may_lack_the_margin)
{
    gives("1. Do:\n   ```sh\n   cat <<E\na\n\n b\nE\n   ls\n   ```\n2. Done.", false,
          "cat <<E\na\n\nb\nE\nls\n");
    gives("- ```make\n  all:\n\tcc\n  ```", false, "all:\n\tcc\n");
    gives("1. Do:\n\t```\n\ta\nb\n\t\tc\n\t```", false, "a\nb\n\tc\n");
    gives("1. Do:\n   ```\n\nif a:\n    b\n   ```", false, "\nif a:\n    b\n");
    gives("> - ```\n>   a\n> b\n>   ```", false, "a\nb\n");
    assert_int_equal(gives("1. Do:\n   ```\n   a\n```\nDone.", false, "a\n").blocks, 1);
}

UNIT_TEST(the_margin_of_a_list_or_a_quote_is_removed)
{
    gives("1. Do:\n\n    ```py\n    if a:\n    \tb\n\n      c\n    ```\n", false,
          "if a:\n\tb\n\n  c\n");
    gives("- ```\n  a\n  ```\n", false, "a\n");
    gives("> ```\n> > a\n>\n> ```\n", false, "> a\n\n");
}

UNIT_TEST(a_block_may_hold_fences)
{
    gives("````\n```\na\n```\n````\n", false, "```\na\n```\n");
    gives("```md\n# A\n```sh\nls\n```\nb\n```\nDone.", false, "# A\n```sh\nls\n```\nb\n");
    gives("```\n'''\n    ```\n'''\n```\n", false, "'''\n    ```\n'''\n");
}

UNIT_TEST(several_blocks_are_counted)
{
    const char *text = "```\na\n```\nand\n```\nb";
    struct fenced_code first = gives(text, false, "a\n"), all = gives(text, true, "a\n\nb\n");
    assert_true(first.blocks == 2 && first.is_closed && all.blocks == 2 && !all.is_closed);
}

UNIT_TEST(a_text_without_a_fence_is_taken_whole)
{
    assert_int_equal(gives("def f():\n\n    pass", false, "def f():\n\n    pass\n").blocks, 0);
    gives("Title\n~~~~~\ntext\n", false, "Title\n~~~~~\ntext\n");
    gives("`ls -l`\n", false, "ls -l\n");
    gives("```ls -l```", false, "ls -l\n");
    gives("`a` or `b`", false, "`a` or `b`\n");
    gives(" \n", false, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(code_keeps_its_bytes),
        cmocka_unit_test(carriage_returns_stay_on_their_lines),
        cmocka_unit_test(code_may_lack_the_margin_of_its_list_item),
        cmocka_unit_test(any_line_may_lack_the_margin),
        cmocka_unit_test(the_margin_of_a_list_or_a_quote_is_removed),
        cmocka_unit_test(a_block_may_hold_fences),
        cmocka_unit_test(several_blocks_are_counted),
        cmocka_unit_test(a_text_without_a_fence_is_taken_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
