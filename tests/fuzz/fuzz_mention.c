/* The mentions of any text lie within it, in order, and each begins with its @. */
#include "app/chat/mention.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED_BUFFER text = {0};
    buffer_append(&text, data, size);
    size_t length = strlen(buffer_text(&text));
    struct mention mention = {0};
    for (size_t end = 0; mention_next(buffer_text(&text), &mention); end = mention.end) {
        require(end <= mention.start && mention.start < mention.end && mention.end <= length);
        require(text.data[mention.start] == '@' && mention.name.size < mention.end - mention.start);
    }
    buffer_free(&mention.name);
    return 0;
}
