#include "ui/input/lines.h"

#include <errno.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

void lines_free(struct lines *lines)
{
    buffer_free(&lines->bytes);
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

bool lines_next(struct lines *lines, struct span *line)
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
