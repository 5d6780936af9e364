#include "app/base/one_line.h"

#include "engine/base/text.h"

void one_line_append(struct buffer *out, struct span text)
{
    size_t start = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] != '\n' && text.data[i] != '\t')
            continue;
        text_append_printable(out, (struct span){text.data + start, i - start});
        buffer_append_text(out, text.data[i] == '\n' ? "\\n" : "\\t");
        start = i + 1;
    }
    text_append_printable(out, (struct span){text.data + start, text.size - start});
}
