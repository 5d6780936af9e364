#include "tests/support/unit.h"
#include "ui/screen/transcript.h"

static const char reply[] = "one two three four five six seven\n\neight nine ten eleven twelve";

static void assert_same_rows(const struct transcript *a, const struct transcript *b)
{
    assert_int_equal(a->row_count, b->row_count);
    for (size_t i = 0; i < a->row_count; i++) {
        assert_int_equal(a->rows[i].kind, b->rows[i].kind);
        assert_int_equal(a->rows[i].entry, b->rows[i].entry);
        assert_int_equal(a->rows[i].start, b->rows[i].start);
        assert_int_equal(a->rows[i].end, b->rows[i].end);
    }
}

static const char *top_text(const struct transcript *transcript)
{
    struct transcript_row row = transcript->rows[transcript->top];
    return transcript->entries[row.entry].text.data + row.start;
}

UNIT_TEST(a_streamed_reply_is_laid_out_as_a_whole_one_even_under_a_note)
{
    struct transcript whole = {0};
    transcript_add(&whole, ENTRY_REPLY, reply);
    transcript_add(&whole, ENTRY_NOTE, "a note that wraps");
    assert_true(transcript_lay_out(&whole, 10, 4));

    struct transcript streamed = {0};
    transcript_add(&streamed, ENTRY_REPLY, "");
    for (size_t i = 0; reply[i]; i++) {
        if (i == 20)
            transcript_add(&streamed, ENTRY_NOTE, "a note that wraps");
        transcript_extend_reply(&streamed, (char[]){reply[i], '\0'});
        assert_true(transcript_lay_out(&streamed, 10, 4));
    }
    assert_same_rows(&streamed, &whole);
    transcript_free(&streamed);
    transcript_free(&whole);
}

UNIT_TEST(a_scrolled_view_keeps_its_place_through_new_text_and_a_new_width)
{
    struct transcript transcript = {0};
    transcript_add(&transcript, ENTRY_REPLY, reply);
    transcript_lay_out(&transcript, 10, 2);
    transcript_scroll(&transcript, -100);
    transcript_scroll(&transcript, 4);
    assert_memory_equal(top_text(&transcript), "five", 4);

    transcript_extend_reply(&transcript, "\nmore");
    transcript_lay_out(&transcript, 5, 2);
    assert_memory_equal(top_text(&transcript), "five", 4);
    assert_int_equal(transcript_rows_below(&transcript), 10);

    transcript_scroll(&transcript, 100);
    transcript_extend_reply(&transcript, "\nmore");
    transcript_lay_out(&transcript, 5, 2);
    assert_int_equal(transcript_rows_below(&transcript), 0);
    transcript_free(&transcript);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_streamed_reply_is_laid_out_as_a_whole_one_even_under_a_note),
        cmocka_unit_test(a_scrolled_view_keeps_its_place_through_new_text_and_a_new_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
