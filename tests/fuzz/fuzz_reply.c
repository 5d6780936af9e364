/* The input is a byte that says where to split, and a reply. The parser must emit every byte once,
 * with the same types however the reply is split. */
#include "tests/fuzz/fuzz.h"
#include "tests/support/reply_log.h"

static bool holds(const struct buffer *buffer, struct span bytes)
{
    return buffer->size == bytes.size && memcmp(buffer_text(buffer), bytes.data, bytes.size) == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    struct span text = {(const char *)data + 1, size - 1};
    struct reply_log whole = reply_log_of(text, size), split = reply_log_of(text, data[0] + 1U);
    struct reply_layout layout = reply_parse(text);
    require(holds(&whole.text, text) && holds(&split.text, text));
    require(holds(&whole.kinds, buffer_span(&split.kinds)));
    require(reply_layouts_equal(layout, split.layout));
    require(layout.reasoning_start <= layout.reasoning_end &&
            layout.reasoning_end <= layout.answer_start && layout.answer_start <= text.size);
    require(!layout.reasoning_open || layout.answer_start == text.size);
    require(strspn(buffer_text(&whole.kinds) + layout.answer_start, "a") ==
            text.size - layout.answer_start);
    reply_log_free(&whole);
    reply_log_free(&split);
    return 0;
}
