#include "tests/support/unit.h"

#include "engine/base/text.h"
#include "engine/base/utf8_stream.h"

#define BAD "\xEF\xBF\xBD"

/* `out` needs room for three bytes a byte. Returns it, terminated. */
static const char *filter(struct span bytes, char *out)
{
    struct utf8_stream stream = {0};
    size_t size = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        size_t written = utf8_stream_push(&stream, (unsigned char)bytes.data[i], out + size);
        assert_true(written <= UTF8_STREAM_OUTPUT_MAX);
        assert_int_equal(text_valid_length((struct span){out + size, written}), written);
        size += written;
    }
    out[size + utf8_stream_finish(&stream, out + size)] = '\0';
    return out;
}

UNIT_TEST(characters_come_out_whole)
{
    char out[64];
    assert_string_equal(filter(span_of("aé世😀"), out), "aé世😀");
}

UNIT_TEST(bad_bytes_are_replaced_and_what_follows_is_kept)
{
    char out[64];
    assert_string_equal(filter(span_of("\xE4\xB8z\x80é"), out), BAD "z" BAD "é");
    assert_string_equal(filter(span_of("z\xF0\x9F\x98"), out), "z" BAD);
    assert_string_equal(filter(span_of("\xED\xA0\x80"), out), BAD BAD BAD);
    assert_string_equal(filter((struct span){"\0z", 2}, out), BAD "z");
}

UNIT_TEST(every_start_of_a_character_is_judged_as_utf8proc_judges_it)
{
    for (unsigned pair = 0xC000; pair <= UINT16_MAX; pair++) {
        char bytes[] = {(char)(pair >> 8), (char)pair, '\x80', '\x80'}, out[16];
        struct span text = {bytes, sizeof bytes};
        size_t valid = text_valid_length(text);
        filter(text, out);
        assert_memory_equal(out, valid > 0 ? bytes : BAD, valid > 0 ? valid : strlen(BAD));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(characters_come_out_whole),
        cmocka_unit_test(bad_bytes_are_replaced_and_what_follows_is_kept),
        cmocka_unit_test(every_start_of_a_character_is_judged_as_utf8proc_judges_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
