#include "ui/text/markdown_fence.h"

#include <ctype.h>
#include <strings.h>

enum {
    MIN_FENCE = 3,
    MAX_FENCE_OFFSET = 120, /* in its line; bounds the work and the padding for each line of code */
};

size_t fence_size(const char *at)
{
    size_t size = *at == '`' || *at == '~' ? run_size(at) : 0;
    const char *info = at + size;
    if (size < MIN_FENCE || memchr(info, *at, (size_t)(line_end(info) - info)))
        return 0;
    return size;
}

/* Where the indentation of a fence at `marks` begins: after the marks of any quotes. */
static const char *indent_start(const char *line, const char *marks)
{
    const char *quote = memrchr(line, '>', (size_t)(marks - line));
    return quote ? quote + 1 + (quote[1] == ' ') : line;
}

static size_t column_of(const char *line, const char *at)
{
    size_t column = 0;
    for (; line < at; line++)
        column = *line == '\t' ? size_round_up(column + 1, CODE_INDENT) : column + 1;
    return column;
}

bool fence_open(struct masker *masker, const char *line, const char *at)
{
    size_t size = fence_size(at);
    const char *info = skip(at + size, BLANKS);
    /* Other rows of tildes underline a title or a compiler's message. */
    bool underlines = *at == '~' && !isalpha((unsigned char)*info) &&
                      (!is_line_end(info) || (size > MIN_FENCE && !masker->after_blank));
    if (size == 0 || underlines || at - line > MAX_FENCE_OFFSET)
        return false;
    bool markdown = strncasecmp(info, "markdown", 8) == 0 || strncasecmp(info, "md", 2) == 0;
    masker->fence =
        (struct fence){line, indent_start(line, at), at, size, .holds_markdown = markdown};
    fill(masker, at, at + size, '~');
    return true;
}

static bool matches_fence(const struct fence *fence, const char *at)
{
    return *at == *fence->marks && fence_size(at) >= fence->size;
}

/* A fence with no language, in a block of Markdown, opens an inner block if code follows at once
 * and there are fences left to close both blocks. */
static bool opens_unnamed_block(const struct masker *masker, const char *at)
{
    const struct fence *fence = &masker->fence;
    const char *line = next_line(at);
    if (!fence->holds_markdown || fence->depth > 0 || is_line_end(skip(line, BLANKS ">")))
        return false;
    for (bool inner_closed = false; *line; line = next_line(line)) {
        const char *marks = skip(line, BLANKS ">");
        if (!matches_fence(fence, marks))
            continue;
        if (inner_closed || !is_blank(marks + run_size(marks)))
            return inner_closed;
        inner_closed = true;
    }
    return masker->open_ended;
}

/* Skips what `at` has of the bytes from `prefix` to `end`. Null if it lacks a quote's mark. */
static const char *skip_prefix(const char *at, const char *prefix, const char *end)
{
    for (; prefix < end; prefix++) {
        if (*prefix == '>' && *at != '>')
            return NULL;
        at += *at == ' ' || (*at == *prefix && strchr(">\t", *at));
    }
    return at;
}

/* CommonMark ends a block at a line that lacks its list item's indentation, so each line is padded
 * to the fence's column. Returns where its code begins; null if it leaves a quote. */
static const char *mask_margin(struct masker *masker, const char *line)
{
    struct fence *fence = &masker->fence;
    const char *indent = skip_prefix(line, fence->line, fence->indent);
    if (!indent)
        return NULL;
    const char *code = skip_prefix(indent, fence->indent, fence->marks - fence->outdent);
    size_t blanks = (size_t)(code - indent);
    if (!fence->has_code && !is_blank(code)) {
        fence->has_code = true;
        fence->outdent = (size_t)(fence->marks - fence->indent) - blanks;
    }
    memcpy(mask_at(masker, line), line, (size_t)(indent - line));
    fill(masker, indent, code, ' ');
    size_t width = column_of(fence->line, fence->marks) - column_of(fence->line, fence->indent);
    struct padding padding = {(size_t)(code - masker->text), width - blanks};
    if (padding.size > 0 && !is_line_end(code))
        buffer_append(&masker->paddings, &padding, sizeof padding);
    return code;
}

bool fence_mask_line(struct masker *masker, const char *line)
{
    struct fence *fence = &masker->fence;
    const char *code = mask_margin(masker, line);
    if (!code) {
        *fence = (struct fence){0};
        return false;
    }
    const char *marks = skip(code, " ");
    if (matches_fence(fence, marks) && (size_t)(marks - code) < CODE_INDENT + fence->outdent) {
        const char *info = marks + run_size(marks);
        if (isalpha((unsigned char)*skip(info, BLANKS)) ||
            (is_blank(info) && opens_unnamed_block(masker, marks))) {
            fence->depth++;
        } else if (is_blank(info) && fence->depth-- == 0) {
            fill(masker, code, line_end(info), ' ');
            fill(masker, code, code + fence->size, '~');
            *fence = (struct fence){0};
            return true;
        }
    }
    /* Blanks too, or md4c would turn a leading tab into spaces. */
    fill(masker, code, line_end(code), MASK_TEXT);
    return true;
}
