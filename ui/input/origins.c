#include "ui/input/origins.h"

#include "ui/input/quotes.h"

void origins_free(struct line_origins *line)
{
    buffer_free(&line->text);
    buffer_free(&line->origins);
    line->cursor = 0;
}

static size_t common_prefix(const char *a, const char *b, size_t limit)
{
    if (memcmp(a, b, limit) == 0)
        return limit;
    size_t size = 0;
    while (a[size] == b[size])
        size++;
    return size;
}

static size_t common_suffix(struct span a, struct span b, size_t limit)
{
    size_t size = 0;
    while (size < limit && a.data[a.size - 1 - size] == b.data[b.size - 1 - size])
        size++;
    return size;
}

static bool has_failed(const struct line_origins *line)
{
    return line->text.failed || line->origins.failed;
}

void origins_follow(struct line_origins *line, struct span text, size_t cursor,
                    const char *expected, enum origin origin)
{
    struct span old = buffer_span(&line->text);
    /* In repeated text, only the cursor tells where the change was. */
    size_t shorter = size_min(old.size, text.size);
    size_t limit = old.size == text.size ? shorter : size_min(line->cursor, cursor);
    line->cursor = cursor;
    if (has_failed(line))
        return;
    size_t start = common_prefix(old.data, text.data, size_min(limit, shorter));
    size_t kept = common_suffix(old, text, shorter - start);
    struct span added = {text.data + start, text.size - start - kept};
    const char *origins = buffer_text(&line->origins);
    if (memchr(origins + start, ORIGIN_PASTED, old.size - start - kept))
        origin = ORIGIN_PASTED;
    else if (expected && !span_equals(added, expected))
        origin = ORIGIN_UNKNOWN;

    SCOPED_BUFFER rest = {0};
    buffer_append(&rest, origins + old.size - kept, kept);
    buffer_truncate(&line->origins, start);
    for (size_t i = 0; i < added.size; i++)
        buffer_append(&line->origins, &(char){(char)origin}, 1);
    buffer_append_text(&line->origins, buffer_text(&rest));
    line->origins.failed |= rest.failed;
    buffer_truncate(&line->text, start);
    buffer_append(&line->text, added.data, text.size - start);
}

void origins_set(struct line_origins *line, const char *text, const char *origins)
{
    origins_free(line);
    buffer_append_text(&line->text, text);
    buffer_append_text(&line->origins, origins);
    line->origins.failed |= line->origins.size != line->text.size;
    line->cursor = line->text.size;
}

enum origin origins_at(const struct line_origins *line, size_t offset)
{
    return has_failed(line) || offset >= line->origins.size ? ORIGIN_PASTED
                                                            : line->origins.data[offset];
}

bool origins_make_literal(const char *line, const char *origins)
{
    if (*line == '/' || quotes_opening(line))
        return *origins != ORIGIN_TYPED && *origins != ORIGIN_UNKNOWN;
    return (*line == '!' || strchr(line, '@')) && strchr(origins, ORIGIN_PASTED);
}

void origins_unquote(char *line, struct buffer *origins)
{
    bool is_message = *line != '/';
    size_t opening = (size_t)(quotes_opening(line) - line);
    size_t inside = opening + strlen(TRIPLE_QUOTES);
    inside += line[inside] == '\n';
    quotes_remove(line);
    if (origins->failed)
        return;
    memmove(origins->data + opening, origins->data + inside, origins->size - inside);
    buffer_truncate(origins, strlen(line));
    if (is_message && *line && strchr("/!\"", *line))
        origins->data[0] = ORIGIN_PASTED;
}
