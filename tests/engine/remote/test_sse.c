#include "engine/remote/sse.h"
#include "tests/support/unit.h"

static const char stream[] = "\xEF\xBB\xBF"
                             "data: one\n\n"
                             ": a comment\r\n\r\n"
                             "event: message\r\nid: 7\r\ndata:two \xC3\xA9\r\n: inside\r\n"
                             "data:  lines\r\n\r\n"
                             "retry: 5\rdata: three\r\r"
                             "database: no\n\ndata:\n\n\n"
                             "error: four\n\r\n"
                             "event: ping\n\ndata: five\n\n"
                             "data: six\nevent:ping\n\nevent: error\n\n"
                             "data: unfinished\n";
static const char events[] =
    "[|one][message|two \xC3\xA9\n lines][|three][error|four][|five][ping|six][error|]";

static enum sse_result feed(struct sse *sse, struct span bytes, struct buffer *found)
{
    struct sse_event event;
    enum sse_result result;
    while ((result = sse_next(sse, &bytes, &event)) == SSE_EVENT)
        buffer_printf(found, "[%s|%s]", event.name.data, event.data.data);
    return result;
}

UNIT_TEST(events_are_the_same_wherever_the_bytes_are_split)
{
    size_t size = sizeof stream - 1;
    for (size_t first = 0; first <= size; first++) {
        for (size_t second = first; second <= size; second++) {
            struct sse sse = {0};
            struct buffer found = {0};
            feed(&sse, (struct span){stream, first}, &found);
            feed(&sse, (struct span){stream + first, second - first}, &found);
            feed(&sse, (struct span){stream + second, size - second}, &found);
            assert_string_equal(buffer_text(&found), events);
            buffer_free(&found);
            sse_free(&sse);
        }
    }
}

UNIT_TEST(events_may_come_a_byte_at_a_time)
{
    struct sse sse = {0};
    struct buffer found = {0};
    for (const char *byte = stream; *byte; byte++)
        assert_int_equal(feed(&sse, (struct span){byte, 1}, &found), SSE_NEEDS_MORE);
    assert_string_equal(buffer_text(&found), events);
    buffer_free(&found);
    sse_free(&sse);
}

/* What came of sending `piece` again and again, until twice the limit had been sent. */
static enum sse_result flood(const char *piece)
{
    struct sse sse = {0};
    struct buffer found = {0};
    enum sse_result result = SSE_NEEDS_MORE;
    for (size_t sent = 0; sent / 2 < SSE_MOST_BYTES && result != SSE_TOO_LARGE;
         sent += strlen(piece))
        result = feed(&sse, span_of(piece), &found);
    assert_int_equal(found.size, 0);
    sse_free(&sse);
    return result;
}

UNIT_TEST(an_event_is_bounded_but_a_stream_is_not)
{
    assert_int_equal(flood("data: one line that never comes to its end"), SSE_TOO_LARGE);
    assert_int_equal(flood("data: one of the lines of an endless event\n"), SSE_TOO_LARGE);
    assert_int_equal(flood(": one of the comments that keep it open\n"), SSE_NEEDS_MORE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_are_the_same_wherever_the_bytes_are_split),
        cmocka_unit_test(events_may_come_a_byte_at_a_time),
        cmocka_unit_test(an_event_is_bounded_but_a_stream_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
