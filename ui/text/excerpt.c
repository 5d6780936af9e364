#include "ui/text/excerpt.h"

#include "engine/base/text.h"

void append_excerpt(struct buffer *out, const char *text, size_t characters)
{
    static const char blanks[] = " \t\r\n";
    for (text += strspn(text, blanks); *text && characters > 0; characters--) {
        size_t size = strspn(text, blanks);
        if (size == 0) {
            while (size == 0 || (size < 4 && (text[size] & 0xC0) == 0x80))
                size++;
            text_append_printable(out, (struct span){text, size});
        } else if (text[size]) {
            buffer_append_text(out, " ");
        }
        text += size;
    }
    if (text[strspn(text, blanks)])
        buffer_append_text(out, "…");
}
