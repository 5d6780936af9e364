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

/* True if the line ends an event that has data. */
static bool take_line(struct sse *sse)
{
    struct span line = buffer_span(&sse->line);
    if (!sse->past_first_line)
        take_prefix(&line, "\xEF\xBB\xBF");
    sse->past_first_line = true;
    bool blank = line.size == 0;
    /* Some versions of llama-server send a failure in a field of its own. */
    if (take_prefix(&line, "data:") || take_prefix(&line, "error:")) {
        take_prefix(&line, " ");
        if (sse->data.size > 0)
            buffer_append_text(&sse->data, "\n");
        buffer_append(&sse->data, line.data, line.size);
    }
    buffer_truncate(&sse->line, 0);
    return blank && sse->data.size > 0;
}

enum sse_result sse_next(struct sse *sse, struct span *bytes, struct span *data)
{
    if (sse->delivered)
        buffer_truncate(&sse->data, 0);
    sse->delivered = false;
    while (bytes->size > 0 && !sse->delivered) {
        bool whole = fill_line(sse, bytes);
        if (sse->line.size + sse->data.size > SSE_MOST_BYTES || sse->line.failed ||
            sse->data.failed)
            return SSE_TOO_LARGE;
        sse->delivered = whole && take_line(sse);
    }
    *data = buffer_span(&sse->data);
    return sse->delivered ? SSE_EVENT : SSE_NEEDS_MORE;
}

void sse_free(struct sse *sse)
{
    buffer_free(&sse->line);
    buffer_free(&sse->data);
}
