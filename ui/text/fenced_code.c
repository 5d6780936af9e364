#include "ui/text/fenced_code.h"

#include <ctype.h>

#include "engine/base/reply_layout.h"

#define BLANKS " \t"

enum { MIN_FENCE = 3, CODE_INDENT = 4 };

struct fence_line {
    struct span margin; /* what precedes the marks on their line */
    struct span marks;
    struct span info; /* trimmed */
};

static const char *next_line(const char *at)
{
    at = strchrnul(at, '\n');
    return at + (*at == '\n');
}

static struct span rest_of_line(const char *at)
{
    return reply_trim((struct span){at, strcspn(at, "\n")});
}

/* Skips indentation, and the markers of quotes and list items. */
static const char *skip_margin(const char *at)
{
    for (;;) {
        at += strspn(at, BLANKS ">");
        size_t digits = strspn(at, "0123456789");
        if (!at[digits] || !strchr(digits > 0 ? ".)" : "-*+", at[digits]) || at[digits + 1] != ' ')
            return at;
        at += digits + 1;
    }
}

static bool read_fence(const char *line, const char *marks, struct fence_line *fence)
{
    size_t size = strspn(marks, *marks == '~' ? "~" : "`");
    *fence = (struct fence_line){
        {line, (size_t)(marks - line)}, {marks, size}, rest_of_line(marks + size)};
    return size >= MIN_FENCE && !memchr(fence->info.data, *marks, fence->info.size);
}

static bool names_language(const struct fence_line *fence)
{
    return fence->info.size > 0 && isalpha((unsigned char)*fence->info.data);
}

/* A longer row of tildes under a text underlines a title or a compiler's message. */
static bool opens_block(const char *line, bool after_blank, struct fence_line *fence)
{
    return read_fence(line, skip_margin(line), fence) &&
           (*fence->marks.data == '`' || names_language(fence) ||
            (fence->info.size == 0 && (fence->marks.size == MIN_FENCE || after_blank)));
}

/* Where the code of a line begins. Models often leave out some of the margin. */
static const char *code_start(const struct fence_line *open, const char *line)
{
    for (size_t i = 0; i < open->margin.size; i++) {
        char byte = open->margin.data[i];
        line += *line == (strchr(">\t", byte) ? byte : ' ');
    }
    return line;
}

/* Models nest blocks without longer fences, so a fence that names a language opens an inner one.
 * Returns the line after the block. `out` may be null. */
static const char *take_block(const struct fence_line *open, const char *line, struct buffer *out,
                              bool *is_closed)
{
    for (size_t depth = 0; *line; line = next_line(line)) {
        const char *code = code_start(open, line);
        struct fence_line fence;
        if (read_fence(code, code + strspn(code, " "), &fence) && fence.margin.size < CODE_INDENT &&
            reply_starts_with(fence.marks, open->marks)) {
            *is_closed = fence.info.size == 0 && depth-- == 0;
            depth += names_language(&fence);
            if (*is_closed)
                return next_line(line);
        }
        if (out)
            buffer_append(out, code, (size_t)(next_line(code) - code));
    }
    return line;
}

/* In a shell, the backticks around a command would run its output too. */
static void take_unfenced(const char *text, struct buffer *out)
{
    struct span trimmed = reply_trim(span_of(text));
    size_t marks = strspn(trimmed.data, "`");
    const char *code = trimmed.data + marks, *closing = strchrnul(code, '`');
    if (marks > 0 && strspn(closing, "`") == marks &&
        closing + marks == trimmed.data + trimmed.size)
        buffer_append(out, code, (size_t)(closing - code));
    else if (trimmed.size > 0)
        buffer_append_text(out, text);
}

struct fenced_code fenced_code_extract(const char *text, bool all, struct buffer *out)
{
    struct fenced_code found = {0};
    size_t start = out->size;
    bool after_blank = true;
    for (const char *line = text; *line;) {
        struct fence_line fence;
        if (!opens_block(line, after_blank, &fence)) {
            after_blank = rest_of_line(line).size == 0;
            line = next_line(line);
            continue;
        }
        bool is_taken = found.blocks++ == 0 || all, is_closed = false;
        if (is_taken && out->size > start)
            buffer_append_text(out, reply_ends_with(buffer_span(out), "\r\n") ? "\r\n" : "\n");
        line = take_block(&fence, next_line(line), is_taken ? out : NULL, &is_closed);
        found.is_closed = is_taken ? is_closed : found.is_closed;
        after_blank = true;
    }
    if (found.blocks == 0)
        take_unfenced(text, out);
    if (out->size > start && out->data[out->size - 1] != '\n')
        buffer_append_text(out, "\n");
    return found;
}
