#include <locale.h>
#include <stdio.h>

#include "tests/support/unit.h"
#include "ui/transcript.h"

static const char reply[] = "one two three four five six seven\n\n> eight nine Ünï eleven twelve";

static void lay_out(struct transcript *transcript, int width, enum reasoning_view view)
{
    transcript_lay_out(transcript, (struct transcript_format){width, view, false}, 2);
}

/* The rows from `first` on, each followed by a bar. Valid until the next call. */
static const char *shown(const struct transcript *transcript, size_t first)
{
    static char text[512];
    char *end = text;
    for (size_t index = first; index < transcript->row_count; index++) {
        struct transcript_row row = transcript_row_at(transcript, index);
        if (row.rows) {
            size_t start = rows_start(row.rows, row.index);
            const char *line = row.rows->styled.text.data + start;
            end = mempcpy(end, line,
                          size_min(strcspn(line, "\n"), row.rows->ends[row.index] - start));
        }
        end = stpcpy(end, row.is_label ? "label|" : "|");
    }
    *end = '\0';
    return text;
}

static void stream_as(struct transcript *transcript, enum delta_kind kind, const char *text,
                      int width, enum reasoning_view view)
{
    if (transcript->entry_count == 0)
        transcript_add(transcript, ENTRY_REPLY, "");
    for (; *text; text++) {
        transcript_extend_reply(transcript, kind, (struct span){text, 1});
        lay_out(transcript, width, view);
    }
}

static void stream(struct transcript *transcript, const char *text, int width,
                   enum reasoning_view view)
{
    stream_as(transcript, DELTA_ANSWER, text, width, view);
}

UNIT_TEST(a_reply_streams_on_under_a_note)
{
    struct transcript transcript = {0};
    stream(&transcript, "one two th", 10, REASONING_FOLDED);
    transcript_add(&transcript, ENTRY_NOTE, "a note that wraps");
    stream(&transcript, "ree\n\n*four*", 10, REASONING_FOLDED);
    assert_string_equal(shown(&transcript, 0), "|label|one two |three||four||a note |that wraps|");
    transcript_rewind(&transcript, 1);
    assert_string_equal(shown(&transcript, 3), "three||four|");
    transcript_free(&transcript);
}

UNIT_TEST(reasoning_folds_when_the_answer_begins)
{
    struct transcript transcript = {0};
    stream_as(&transcript, DELTA_OPEN, "(\n", 40, REASONING_FOLDED);
    stream_as(&transcript, DELTA_REASONING, "Let me\nsee.\n", 40, REASONING_FOLDED);
    assert_string_equal(shown(&transcript, 2), "Let me|see.|");
    lay_out(&transcript, 40, REASONING_HIDDEN);
    assert_string_equal(shown(&transcript, 2), "thinking|");
    stream_as(&transcript, DELTA_CLOSE, ")\n\n", 40, REASONING_FOLDED);
    stream(&transcript, "Yes.", 40, REASONING_FOLDED);
    assert_string_equal(shown(&transcript, 2), "thought in 3 words (Alt-H unfolds)||Yes.|");
    lay_out(&transcript, 40, REASONING_UNFOLDED);
    assert_string_equal(shown(&transcript, 2), "Let me|see.||Yes.|");
    lay_out(&transcript, 40, REASONING_HIDDEN);
    assert_string_equal(shown(&transcript, 2), "Yes.|");
    transcript_free(&transcript);
}

UNIT_TEST(text_before_a_lone_closing_tag_is_laid_out_as_in_a_whole_reply)
{
    static const char before[] = "Let **me**\n\n```\nsee\n```\n\nnow.\n",
                      after[] = "Yes.\n\n```\nso";
    for (enum reasoning_view view = 0; view < REASONING_VIEW_COUNT; view++) {
        struct transcript streamed = {0}, whole = {0};
        char expected[512];
        transcript_add(&whole, ENTRY_REPLY, "");
        transcript_extend_reply(&whole, DELTA_REASONING, span_of(before));
        transcript_extend_reply(&whole, DELTA_CLOSE, span_of(")\n\n"));
        transcript_extend_reply(&whole, DELTA_ANSWER, span_of(after));
        lay_out(&whole, 40, view);
        snprintf(expected, sizeof expected, "%s", shown(&whole, 0));
        stream(&streamed, before, 40, view);
        stream_as(&streamed, DELTA_CLOSE, ")\n\n", 40, view);
        stream(&streamed, after, 40, view);
        assert_string_equal(shown(&streamed, 0), expected);
        transcript_free(&streamed);
        transcript_free(&whole);
    }
}

UNIT_TEST(a_scrolled_view_keeps_its_place_through_new_text_and_a_new_width)
{
    struct transcript transcript = {0};
    transcript_add(&transcript, ENTRY_REPLY, reply);
    lay_out(&transcript, 10, REASONING_FOLDED);
    transcript_scroll(&transcript, -100);
    transcript_scroll(&transcript, 4);
    assert_memory_equal(shown(&transcript, transcript.top), "five six", 8);

    stream(&transcript, "\nmore", 5, REASONING_FOLDED);
    assert_memory_equal(shown(&transcript, transcript.top), "five |", 6);
    assert_int_equal(transcript_rows_below(&transcript), 12);

    transcript_scroll(&transcript, 100);
    stream(&transcript, "\nmore", 5, REASONING_FOLDED);
    assert_int_equal(transcript_rows_below(&transcript), 0);
    transcript_free(&transcript);
}

UNIT_TEST(a_phrase_is_found_in_any_case_and_across_rows)
{
    struct transcript transcript = {0};
    transcript_add(&transcript, ENTRY_REPLY, reply);
    lay_out(&transcript, 12, REASONING_FOLDED);
    size_t row = transcript_find(&transcript, span_of("NINE üNÏ"), transcript.row_count - 1, -1);
    assert_memory_equal(shown(&transcript, row), "> eight nine |> Ü", 17);
    assert_int_equal(transcript_find(&transcript, span_of("nine"), row + 1, 1), TRANSCRIPT_NONE);
    assert_int_equal(transcript_find(&transcript, span_of(""), 0, 1), TRANSCRIPT_NONE);
    transcript_free(&transcript);
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reply_streams_on_under_a_note),
        cmocka_unit_test(reasoning_folds_when_the_answer_begins),
        cmocka_unit_test(text_before_a_lone_closing_tag_is_laid_out_as_in_a_whole_reply),
        cmocka_unit_test(a_scrolled_view_keeps_its_place_through_new_text_and_a_new_width),
        cmocka_unit_test(a_phrase_is_found_in_any_case_and_across_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
