#include "app/replay/write.h"

#include <stdio.h>
#include <stdlib.h>

#include "engine/base/text.h"
#include "engine/format/staged_file.h"

json_t *json_of_name(const char *name)
{
    struct buffer text = {0};
    text_append_printable(&text, span_of(name));
    json_t *string = json_string(buffer_text(&text));
    buffer_free(&text);
    return string;
}

void write_json(struct buffer *out, const json_t *value, bool on_one_line)
{
    char *text = json_dumps(value, JSON_REAL_PRECISION(6) | JSON_INDENT(on_one_line ? 0 : 2));
    out->failed |= !text;
    /* JSON lets DEL and the C1 controls stand, and a terminal would obey those. */
    for (const unsigned char *next = (const unsigned char *)text; next && *next; next++) {
        bool is_c1 = next[0] == 0xC2 && next[1] < 0xA0;
        next += is_c1;
        if (is_c1 || *next == 0x7F)
            buffer_printf(out, "\\u%04X", *next);
        else
            buffer_append(out, next, 1);
    }
    buffer_append_text(out, "\n");
    free(text);
}

bool write_file(const char *path, const struct buffer *text, struct error *error)
{
    return text->failed ? FAIL_MEMORY(error) : staged_file_put(path, buffer_span(text), error);
}

void write_text(const char *text)
{
    struct buffer printable = {0};
    text_append_printable(&printable, span_of(text));
    fputs(buffer_text(&printable), stdout);
    fflush(stdout);
    buffer_free(&printable);
}
