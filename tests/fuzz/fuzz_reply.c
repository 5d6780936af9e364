/* The input is a byte that says where to split, and a reply. The parser must emit the same bytes
 * with the same types however the reply is split, and outside harmony they are the reply's own. */
#include "tests/fuzz/fuzz.h"
#include "tests/support/reply_log.h"

static bool holds(const struct buffer *buffer, struct span bytes)
{
    return buffer->size == bytes.size && memcmp(buffer_text(buffer), bytes.data, bytes.size) == 0;
}

static void check_layout(struct reply_layout layout, size_t size)
{
    require(layout.reasoning_start <= layout.reasoning_end &&
            layout.reasoning_end <= layout.answer_start && layout.answer_start <= size);
    require(!layout.reasoning_open || layout.answer_start == size);
}

static bool may_be_harmony(struct span text)
{
    return span_starts_with(span_trim(text), span_of("<|channel|>")) ||
           span_starts_with(span_trim(text), span_of(HARMONY_PROMPT_END));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    struct span text = {(const char *)data + 1, size - 1};
    struct reply_log whole = reply_log_of(text, size), split = reply_log_of(text, data[0] + 1U);
    struct reply_layout layout = reply_parse(text);
    require(holds(&whole.text, buffer_span(&split.text)));
    require(holds(&whole.kinds, buffer_span(&split.kinds)));
    require(may_be_harmony(text) ||
            (holds(&whole.text, text) && reply_layouts_equal(layout, split.layout)));
    check_layout(layout, text.size);
    check_layout(whole.layout, whole.text.size);
    require(strspn(buffer_text(&whole.kinds) + whole.layout.answer_start, "a") ==
            whole.text.size - whole.layout.answer_start);
    reply_log_free(&whole);
    reply_log_free(&split);
    return 0;
}
