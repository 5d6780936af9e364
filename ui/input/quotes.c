#include "ui/input/quotes.h"

enum { QUOTES_SIZE = sizeof TRIPLE_QUOTES - 1 };

const char *quotes_opening(const char *text)
{
    if (*text == '/') {
        text += strcspn(text, " \n");
        text += strspn(text, " ");
    }
    return strncmp(text, TRIPLE_QUOTES, QUOTES_SIZE) == 0 ? text : NULL;
}

static size_t without_trailing_spaces(struct span text)
{
    while (text.size > 0 && text.data[text.size - 1] == ' ')
        text.size--;
    return text.size;
}

enum quoting quotes_state(struct span text)
{
    const char *opening = quotes_opening(text.data);
    if (!opening)
        return QUOTES_NONE;
    const char *inside = opening + QUOTES_SIZE, *end = text.data + without_trailing_spaces(text);
    const char *newline = memrchr(inside, '\n', (size_t)(end - inside));
    size_t count = 0;
    const char *rest = newline ? newline : inside;
    for (const char *quotes; (quotes = strstr(rest, TRIPLE_QUOTES)); rest = quotes + QUOTES_SIZE)
        count++;
    if (count % 2 == 1 && rest + strspn(rest, "\"") == end)
        return QUOTES_CLOSED;
    /* A first line that closes its own quotes and goes on is no block. */
    return !newline && count % 2 == 1 ? QUOTES_NONE : QUOTES_OPEN;
}

void quotes_remove(char *text)
{
    char *opening = text + (quotes_opening(text) - text);
    const char *start = opening + QUOTES_SIZE;
    const char *end = text + without_trailing_spaces(span_of(text)) - QUOTES_SIZE;
    start += *start == '\n';
    end -= end > start && end[-1] == '\n';
    memmove(opening, start, (size_t)(end - start));
    opening[end - start] = '\0';
}
