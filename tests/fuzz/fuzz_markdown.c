/* Any reply is laid out the same whether it comes in pieces or whole. The first byte is the width,
 * and the second the characters in a piece. */
#include <locale.h>

#include "engine/base/text.h"
#include "tests/fuzz/fuzz.h"
#include "ui/text/markdown.h"
#include "ui/text/wrap.h"

static bool same(const struct buffer *a, const struct buffer *b)
{
    return a->size == b->size && memcmp(buffer_text(a), buffer_text(b), a->size) == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2 || size > 1024)
        return 0;
    setlocale(LC_CTYPE, "C.UTF-8");
    theme_set_unicode(true);
    int width = data[0] + 1, piece = data[1] + 1;
    struct buffer text = {0};
    text_append_printable(&text, (struct span){(const char *)data + 2, size - 2});
    struct text_flow streamed = {0}, whole = {0};
    for (size_t end = 0; end < text.size;) {
        for (int i = 0; i < piece && end < text.size; i++)
            end += grapheme_decode(buffer_span(&text), end, &(int32_t){0});
        flow_update_markdown(&streamed, (struct span){text.data, end}, width);
    }
    flow_update_markdown(&whole, buffer_span(&text), width);
    require(streamed.rows.count == whole.rows.count);
    require(same(&streamed.rows.styled.text, &whole.rows.styled.text));
    require(same(&streamed.rows.styled.attributes, &whole.rows.styled.attributes));
    rows_free(&streamed.rows);
    rows_free(&whole.rows);
    buffer_free(&text);
    return 0;
}
