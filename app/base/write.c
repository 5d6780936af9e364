#include "app/base/write.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/base/text.h"

enum { REAL_DIGITS = 6 };

json_t *json_with_item(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *json_with_member(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

/* JSON allows raw DEL and C1 controls, which a terminal would interpret. */
static void append_escaped(struct buffer *out, const char *text)
{
    for (;;) {
        size_t size = strcspn(text, "\x7F\xC2");
        buffer_append(out, text, size);
        const unsigned char *next = (const unsigned char *)text + size;
        if (!*next)
            return;
        size_t bytes = *next == 0x7F ? 1 : 2;
        if (next[bytes - 1] < 0xA0)
            buffer_printf(out, "\\u%04X", next[bytes - 1]);
        else
            buffer_append(out, next, bytes);
        text += size + bytes;
    }
}

void write_json(struct buffer *out, json_t *value, enum json_layout layout)
{
    size_t spacing = layout == LAYOUT_INDENTED ? JSON_INDENT(2) : JSON_COMPACT;
    char *text = json_dumps(value, JSON_REAL_PRECISION(REAL_DIGITS) | spacing);
    json_decref(value);
    out->failed |= !text;
    append_escaped(out, text ? text : "");
    buffer_append_text(out, "\n");
    free(text);
}

static bool lost_output;

void write_span(struct span text)
{
    struct buffer printable = {0};
    text_append_printable(&printable, text);
    lost_output |= !write_buffer(&printable, IGNORED_ERROR);
    fflush(stdout);
}

void write_text_and_free(struct buffer *text)
{
    lost_output |= text->failed;
    write_span(text->failed ? span_of("") : buffer_span(text));
    buffer_free(text);
}

bool write_buffer(struct buffer *text, struct error *error)
{
    bool complete = !text->failed || FAIL_MEMORY(error);
    if (complete)
        fputs(buffer_text(text), stdout);
    buffer_free(text);
    return complete;
}

bool write_finish(struct error *error)
{
    if (fflush(stdout) != 0)
        return FAIL(error, "standard output: %s", strerror(errno));
    if (lost_output)
        return FAIL(error, "out of memory, so some text was not shown");
    return !ferror(stdout) ||
           FAIL(error, "standard output could not be written; is the disk full?");
}
