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

/* Whether the reply has a closing marker with no opening one, and does not merely quote it: in
 * code, in quotation marks or as a word of a sentence. */
static bool has_lone_close(struct span reply)
{
    const char *close = memmem(reply.data, reply.size, THINKING_CLOSE, strlen(THINKING_CLOSE));
    if (!close)
        return false;
    size_t before = (size_t)(close - reply.data), after = before + strlen(THINKING_CLOSE);
    bool in_code = false;
    for (size_t i = 0; i < before; i++)
        in_code ^= reply.data[i] == '`';
    bool ends_line = after < reply.size && reply.data[after] == '\n';
    bool is_word = before > 0 && strchr(" \"'(*", close[-1]) && !ends_line;
    return !in_code && !is_word &&
           !memmem(reply.data, before, THINKING_OPEN, strlen(THINKING_OPEN));
}

struct reply_parts thinking_split(struct span reply)
{
    const struct span open = span_of(THINKING_OPEN), close = span_of(THINKING_CLOSE);
    struct span rest = skip_blanks(reply);
    if (rest.size >= open.size && memcmp(rest.data, open.data, open.size) == 0)
        rest = skip_blanks(skip(rest, open.size));
    else if (!has_lone_close(reply))
        return (struct reply_parts){.thinking = {reply.data, 0}, .answer = reply};
    const char *end = memmem(rest.data, rest.size, close.data, close.size);
    struct span thinking = {rest.data, end ? (size_t)(end - rest.data) : rest.size};
    struct span answer = skip_blanks(skip(rest, end ? thinking.size + close.size : rest.size));
    while (thinking.size > 0 && is_blank(thinking.data[thinking.size - 1]))
        thinking.size--;
    return (struct reply_parts){thinking, answer, end == NULL};
}
