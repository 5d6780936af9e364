/* The first block of any reply begins the code of all its blocks, and is no longer than the reply
 * and a newline. */
#include "engine/base/reply_layout.h"
#include "tests/fuzz/fuzz.h"
#include "ui/text/fenced_code.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED_BUFFER text = {0}, first = {0}, all = {0};
    buffer_append(&text, data, size);
    size_t blocks = fenced_code_extract(buffer_text(&text), false, &first).blocks;
    require(fenced_code_extract(buffer_text(&text), true, &all).blocks == blocks);
    require(first.size <= size + 1);
    require(span_starts_with(buffer_span(&all), buffer_span(&first)));
    return 0;
}
