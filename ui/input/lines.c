#include "ui/input/lines.h"

#include <errno.h>
#include <unistd.h>

#include "engine/base/text.h"
#include "ui/input/quotes.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

void lines_free(struct lines *lines)
{
    buffer_free(&lines->bytes);
    buffer_free(&lines->message);
}

bool lines_read(struct lines *lines, int descriptor, struct error *error)
{
    char bytes[4096];
    ssize_t size = read(descriptor, bytes, sizeof bytes);
    if (size < 0 && (errno == EINTR || errno == EAGAIN))
        return true;
    lines->ended = size <= 0;
    if (size < 0)
        return FAIL(error, "%s", strerror(errno));
    buffer_append(&lines->bytes, bytes, (size_t)size);
    return !lines->bytes.failed || FAIL_MEMORY(error);
}

static bool next_line(struct lines *lines, struct span *line)
{
    char *data = lines->bytes.data;
    size_t size = lines->bytes.size;
    size_t end = size_max(lines->searched, lines->taken);
    while (end < size && data[end] != '\n' && data[end] != '\r')
        end++;
    lines->searched = end;
    bool may_go_on = end == size || (data[end] == '\r' && end + 1 == size);
    if (lines->taken >= size || (may_go_on && !lines->ended))
        return false;

    size_t start = lines->taken;
    if (start == 0 && strncmp(data, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        start = strlen(BYTE_ORDER_MARK);
    lines->taken = size_min(end + (strncmp(data + end, "\r\n", 2) == 0 ? 2 : 1), size);
    lines->number++;
    data[end] = '\0';
    *line = (struct span){data + start, end - start};
    return true;
}

/* Adds a line to the message. True if that completes it. */
static bool add_line(struct lines *lines, struct span line, struct input *input)
{
    struct buffer *message = &lines->message;
    if (lines->block_start == 0)
        buffer_truncate(message, 0);
    buffer_append(message, line.data, line.size);
    enum quoting quoting = quotes_state(buffer_span(message));
    if (quoting == QUOTES_OPEN) {
        buffer_append_text(message, "\n");
        if (lines->block_start == 0)
            lines->block_start = lines->number;
        return false;
    }
    lines->block_start = 0;
    lines->replaced = text_replace_invalid(message);
    bool literal = quoting == QUOTES_CLOSED && *buffer_text(message) != '/';
    if (quoting == QUOTES_CLOSED && !message->failed)
        quotes_remove(message->data);
    *input = (struct input){literal ? INPUT_MESSAGE : INPUT_LINE, .text = buffer_text(message)};
    return true;
}

bool lines_next(struct lines *lines, struct input *input, struct error *error)
{
    *input = (struct input){.kind = INPUT_END};
    lines->replaced = 0;
    for (struct span line; next_line(lines, &line);) {
        if (strlen(line.data) < line.size)
            return FAIL(error, "line %zu is not UTF-8 text: it holds a NUL byte", lines->number);
        if (add_line(lines, line, input) || lines->message.failed)
            return !lines->message.failed || FAIL_MEMORY(error);
    }
    if (!lines->ended)
        input->kind = INPUT_NONE;
    else if (lines->block_start > 0)
        return FAIL(error, "the \"\"\" of line %zu is never closed", lines->block_start);
    return true;
}
