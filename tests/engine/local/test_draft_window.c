#include "engine/local/draft_window.h"

#include "tests/support/unit.h"

enum { LONGEST = 20000 };

static int32_t text[LONGEST], held[DRAFT_WINDOW_CONTEXT], shown[DRAFT_WINDOW_CONTEXT];

struct window_reader {
    struct sequence *sequence;
    struct draft_window window;
};

static struct window_reader begin(struct sequence *sequence)
{
    for (int32_t i = 0; i < LONGEST; i++)
        text[i] = i;
    *sequence = (struct sequence){{.capacity = DRAFT_WINDOW_CONTEXT}, .tokens = held};
    return (struct window_reader){.sequence = sequence};
}

/* Brings the sequence up to the text's first `count` tokens, by at most `most` of them. Returns how
 * many it lacked. */
static size_t read_some(struct window_reader *reader, size_t count, size_t most)
{
    struct sequence *sequence = reader->sequence;
    reader->window = draft_window_choose(sequence, reader->window,
                                         (struct draft_text){text, count, count}, shown);
    const int32_t *tokens = reader->window.skipped > 0 ? shown : text;
    size_t length = draft_window_length(reader->window, count);
    assert_in_range(length, size_min(count, 48), DRAFT_WINDOW_CONTEXT);
    assert_true(tokens[0] == text[0] && tokens[length - 1] == text[count - 1]);
    size_t kept = sequence_reusable(sequence, tokens, length);
    sequence->length = size_min(length, kept + most);
    memcpy(held, tokens, sequence->length * sizeof *held);
    return length - kept;
}

static size_t read_to(struct window_reader *reader, size_t count)
{
    return read_some(reader, count, LONGEST);
}

UNIT_TEST(a_short_text_is_read_whole_and_a_long_one_at_its_ends)
{
    struct sequence sequence;
    struct window_reader reader = begin(&sequence);
    assert_int_equal(read_to(&reader, 1000), 1000);
    assert_int_equal(read_to(&reader, 2000), 1000);
    assert_int_equal(read_to(&reader, 9000), 480);
    assert_true(held[31] == 31 && held[32] == 9000 - 480);
    assert_int_equal(draft_window_length(reader.window, 20), 20);
    assert_int_equal(draft_window_length(reader.window, 5000), 0);
    assert_int_equal(read_to(&reader, 9100), 100);
    assert_int_equal(read_to(&reader, 9050), 0);
    assert_int_equal(read_to(&reader, 5000), 480);
    assert_int_equal(read_to(&reader, 700), 700 - 32);
}

UNIT_TEST(another_chat_gets_a_full_window)
{
    struct sequence sequence;
    struct window_reader reader = begin(&sequence);
    read_to(&reader, 3000);
    for (size_t i = 40; i < LONGEST; i++)
        text[i] = -text[i];
    assert_int_equal(read_to(&reader, 2530), 480);
}

UNIT_TEST(a_long_text_that_the_sequence_holds_is_not_cut)
{
    struct sequence sequence;
    struct window_reader reader = begin(&sequence);
    read_to(&reader, 3000);
    sequence.length = 3000;
    memcpy(held, text, sequence.length * sizeof *held);
    assert_int_equal(read_to(&reader, 3010), 10);
}

UNIT_TEST(a_growing_text_is_read_little_more_than_once)
{
    struct sequence sequence;
    struct window_reader reader = begin(&sequence);
    size_t read = 0;
    for (size_t count = 10; count <= LONGEST; count += 10)
        read += read_to(&reader, count);
    assert_in_range(read, LONGEST, LONGEST * 115 / 100);
}

UNIT_TEST(reading_in_chunks_catches_up_with_a_growing_text)
{
    struct sequence sequence;
    struct window_reader reader = begin(&sequence);
    for (size_t pass = 0; pass < 9; pass++)
        read_some(&reader, 5000 + pass, 64);
    assert_int_equal(read_to(&reader, 5009), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_text_is_read_whole_and_a_long_one_at_its_ends),
        cmocka_unit_test(another_chat_gets_a_full_window),
        cmocka_unit_test(a_long_text_that_the_sequence_holds_is_not_cut),
        cmocka_unit_test(a_growing_text_is_read_little_more_than_once),
        cmocka_unit_test(reading_in_chunks_catches_up_with_a_growing_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
