#include "engine/base/file.h"
#include "engine/base/mapping.h"
#include "engine/base/staged_file.h"
#include "engine/base/text.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

UNIT_TEST(text_reads_the_same_however_it_was_saved)
{
    static const char *const forms[] = {"é\n\nb\n", "\xEF\xBB\xBFé\r\n\r\nb\r\n", "é\r\rb\r"};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct buffer text = {0};
        struct error error;
        const char *path = scratch_write("text", forms[i], strlen(forms[i]));
        assert_succeeds(file_read_text(path, &text, &error), &error);
        assert_string_equal(buffer_text(&text), forms[0]);
        buffer_free(&text);
    }
}

UNIT_TEST(other_encodings_are_refused_with_their_line)
{
    static const struct span forms[] = {{"a\ncaf\xE9\n", 7}, {"a\nb\0c", 5}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct buffer text = {0};
        struct error error;
        const char *path = scratch_write("bad", forms[i].data, forms[i].size);
        assert_false(file_read_text(path, &text, &error));
        assert_contains(error.message, "bad: line 2 is not UTF-8");
        buffer_free(&text);
    }
}

UNIT_TEST(reading_stops_at_the_limit)
{
    struct buffer text = {0};
    struct error error;
    const char *path = scratch_write("five", "12345", 5);
    assert_false(file_read_text_within(path, 4, &text, &error));
    assert_contains(error.message, "five: is larger than the limit of 4 B");
    assert_succeeds(file_read_text_within(path, 5, &text, &error), &error);
    buffer_free(&text);
    assert_false(file_read_text_within("/dev/zero", 100000, &text, &error));
    assert_true(text.size <= 100000);
    buffer_free(&text);
}

UNIT_TEST(a_file_with_the_longest_name_can_be_staged)
{
    char name[NAME_MAX + 1] = {0};
    const char *path = scratch_path(memset(name, 'n', NAME_MAX));
    SCOPED_BUFFER text = {0};
    struct error error;
    assert_succeeds(staged_file_put(path, span_of("whole"), &error), &error);
    assert_succeeds(file_read(path, &text, &error), &error);
    assert_string_equal(buffer_text(&text), "whole");
}

UNIT_TEST(mapping_names_the_cause)
{
    struct mapping mapping;
    struct error error;
    assert_false(mapping_open(scratch_path("absent"), &mapping, &error));
    assert_contains(error.message, "absent: No such file");
    assert_false(mapping_open(scratch_path("."), &mapping, &error));
    assert_contains(error.message, "not a regular file");
}

UNIT_TEST(controls_become_pictures)
{
    struct buffer out = {0};
    text_append_printable(&out, span_of("\x1B[2J\ta\r\n\xC2\x9B\xFF\x7F天"));
    assert_string_equal(buffer_text(&out), "␛[2J\ta\n��␡天");
    buffer_free(&out);
}

UNIT_TEST(sizes_are_short)
{
    assert_string_equal(text_of_size(0).text, "0 B");
    assert_string_equal(text_of_size(999999).text, "1.0 MB");
    assert_string_equal(text_of_size(723674912).text, "724 MB");
    assert_string_equal(text_of_size(UINT64_MAX).text, "18 EB");
}

UNIT_TEST(a_buffer_grows_and_stays_terminated)
{
    struct buffer buffer = {0};
    for (int i = 0; i < 1000; i++)
        buffer_printf(&buffer, "%03d", i);
    assert_int_equal(buffer.size, 3000);
    buffer_truncate(&buffer, 6);
    assert_string_equal(buffer_text(&buffer), "000001");
    buffer_free(&buffer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_reads_the_same_however_it_was_saved),
        cmocka_unit_test(other_encodings_are_refused_with_their_line),
        cmocka_unit_test(reading_stops_at_the_limit),
        cmocka_unit_test(a_file_with_the_longest_name_can_be_staged),
        cmocka_unit_test(mapping_names_the_cause),
        cmocka_unit_test(controls_become_pictures),
        cmocka_unit_test(sizes_are_short),
        cmocka_unit_test(a_buffer_grows_and_stays_terminated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
