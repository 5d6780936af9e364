#include "engine/base/thinking.h"

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\n' || byte == '\r';
}

static struct span skip(struct span text, size_t size)
{
    return (struct span){text.data + size, text.size - size};
}

static struct span skip_blanks(struct span text)
{
    while (text.size > 0 && is_blank(*text.data))
        text = skip(text, 1);
    return text;
}

struct reply_parts thinking_split(struct span reply)
{
    const struct span open = span_of(THINKING_OPEN), close = span_of(THINKING_CLOSE);
    struct span rest = skip_blanks(reply);
    if (rest.size < open.size || memcmp(rest.data, open.data, open.size) != 0)
        return (struct reply_parts){.thinking = {reply.data, 0}, .answer = reply};
    rest = skip_blanks(skip(rest, open.size));
    const char *end = memmem(rest.data, rest.size, close.data, close.size);
    struct span thinking = {rest.data, end ? (size_t)(end - rest.data) : rest.size};
    struct span answer = skip_blanks(skip(rest, end ? thinking.size + close.size : rest.size));
    while (thinking.size > 0 && is_blank(thinking.data[thinking.size - 1]))
        thinking.size--;
    return (struct reply_parts){thinking, answer, end == NULL};
}
