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

void one_line_append_spaced(struct buffer *out, struct span text)
{
    size_t start = out->size;
    text_append_printable(out, text);
    for (size_t i = start; i < out->size; i++) {
        if (out->data[i] == '\n' || out->data[i] == '\t')
            out->data[i] = ' ';
    }
}
