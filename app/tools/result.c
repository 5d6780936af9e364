#include "app/tools/result.h"

#include <stdio.h>

#include "engine/base/text.h"
#include "engine/base/utf8_stream.h"

void tool_result_cut(struct buffer *text, size_t limit, const char *note)
{
    if (strlen(note) >= limit)
        note = "[cut]";
    bool has_room = strlen(note) < limit;
    buffer_truncate(text, has_room ? limit - strlen(note) - 1 : limit);
    buffer_truncate(text, text_valid_length(buffer_span(text)));
    if (!has_room)
        return;
    bool ends_line = text->size == 0 || text->data[text->size - 1] == '\n';
    buffer_printf(text, "%s%s", ends_line ? "" : "\n", note);
}

void tool_result_cut_lines(struct buffer *text, size_t limit, const char *note)
{
    size_t room = limit - size_min(strlen(note) + 1, limit);
    const char *end = memrchr(buffer_text(text), '\n', size_min(room, text->size));
    if (end)
        buffer_truncate(text, (size_t)(end + 1 - text->data));
    tool_result_cut(text, limit, note);
}

void tool_result_fit(struct buffer *text, size_t limit)
{
    char note[64];
    snprintf(note, sizeof note, "[cut: the whole result has %s]", text_of_size(text->size).text);
    bool is_too_long = text->size > limit;
    /* A character that this splits is at the very end, and goes when the text is cut. */
    buffer_truncate(text, is_too_long ? limit + UTF8_STREAM_OUTPUT_MAX : limit);
    struct buffer valid = utf8_repair(buffer_span(text));
    valid.failed |= text->failed;
    buffer_free(text);
    *text = valid;
    if (text->size > limit)
        tool_result_cut(text, limit, note);
}
