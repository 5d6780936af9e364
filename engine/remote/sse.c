#include "engine/remote/sse.h"

static bool take_prefix(struct span *text, const char *prefix)
{
    size_t size = strlen(prefix);
    if (text->size < size || memcmp(text->data, prefix, size) != 0)
        return false;
    *text = (struct span){text->data + size, text->size - size};
    return true;
}

/* Moves bytes to `line`. True if that ended it, with CR, LF or both. */
static bool fill_line(struct sse *sse, struct span *bytes)
{
    if (sse->after_return)
        take_prefix(bytes, "\n");
    size_t size = 0;
    while (size < bytes->size && bytes->data[size] != '\r' && bytes->data[size] != '\n')
        size++;
    buffer_append(&sse->line, bytes->data, size);
    *bytes = (struct span){bytes->data + size, bytes->size - size};
    sse->after_return = take_prefix(bytes, "\r");
    return sse->after_return || take_prefix(bytes, "\n");
}

static bool take_field(struct span *line, const char *prefix)
{
    bool found = take_prefix(line, prefix);
    if (found)
        take_prefix(line, " ");
    return found;
}

static void set_name(struct sse *sse, struct span name)
{
    buffer_truncate(&sse->name, 0);
    buffer_append(&sse->name, name.data, name.size);
}

static void add_data(struct sse *sse, struct span data)
{
    if (sse->data.size > 0)
        buffer_append_text(&sse->data, "\n");
    buffer_append(&sse->data, data.data, data.size);
}

/* True if the line ends an event that has data or reports an error. */
static bool take_line(struct sse *sse)
{
    struct span line = buffer_span(&sse->line);
    if (!sse->past_first_line)
        take_prefix(&line, "\xEF\xBB\xBF");
    sse->past_first_line = true;
    bool complete = false;
    if (line.size == 0) {
        complete = sse->data.size > 0 || span_equals(buffer_span(&sse->name), "error");
        if (!complete)
            buffer_truncate(&sse->name, 0);
    } else if (take_field(&line, "data:")) {
        add_data(sse, line);
    } else if (take_field(&line, "event:")) {
        set_name(sse, line);
    } else if (take_field(&line, "error:")) { /* from some versions of llama-server */
        set_name(sse, span_of("error"));
        add_data(sse, line);
    }
    buffer_truncate(&sse->line, 0);
    return complete;
}

enum sse_result sse_next(struct sse *sse, struct span *bytes, struct sse_event *event)
{
    if (sse->delivered) {
        buffer_truncate(&sse->name, 0);
        buffer_truncate(&sse->data, 0);
    }
    sse->delivered = false;
    while (bytes->size > 0 && !sse->delivered) {
        bool whole = fill_line(sse, bytes);
        if (sse->line.size + sse->data.size > SSE_MOST_BYTES || sse->line.failed ||
            sse->name.failed || sse->data.failed)
            return SSE_TOO_LARGE;
        sse->delivered = whole && take_line(sse);
    }
    *event = (struct sse_event){buffer_span(&sse->name), buffer_span(&sse->data)};
    return sse->delivered ? SSE_EVENT : SSE_NEEDS_MORE;
}

void sse_free(struct sse *sse)
{
    buffer_free(&sse->line);
    buffer_free(&sse->name);
    buffer_free(&sse->data);
}
