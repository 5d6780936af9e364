#include "ui/text/markdown_fence.h"

#include <ctype.h>
#include <strings.h>

enum { MIN_FENCE = 3 };

size_t fence_size(const char *at)
{
    size_t size = *at == '`' || *at == '~' ? run_size(at) : 0;
    const char *info = at + size;
    if (size < MIN_FENCE || memchr(info, *at, (size_t)(line_end(info) - info)))
        return 0;
    return size;
}

/* Where the code of a line begins. Null if the line leaves the quote or item around the block. */
static const char *code_start(const struct masker *masker, const char *line)
{
    const char *at = line;
    for (const char *prefix = masker->fence.line; prefix < masker->fence.marks; prefix++) {
        if (*prefix == '>' && *at != '>')
            return NULL;
        at += *at == ' ' || (*at == *prefix && strchr(">\t", *at));
    }
    return (size_t)(at - line) < masker->margin && *at != '\t' && !is_blank(at) ? NULL : at;
}

/* If a list item has a fence whose code lacks the item's indentation, CommonMark ends the block at
 * once. So the mask indents the fence like the first line of code. */
static void outdent_fence(struct masker *masker)
{
    struct fence *fence = &masker->fence;
    const char *line = fence->line, *code = next_line(line);
    if (skip(line, BLANKS) != fence->marks || code_start(masker, code))
        return;
    size_t indent = size_min(strspn(code, " "), CODE_INDENT - 1);
    fill(masker, line, fence->marks + fence->size, ' ');
    fill(masker, line + indent, line + indent + fence->size, '~');
    fence->line = fence->marks - indent;
    fence->outdent = (size_t)(fence->line - line);
    masker->margin = indent;
}

bool fence_open(struct masker *masker, const char *line, const char *at)
{
    size_t size = fence_size(at);
    const char *info = skip(at + size, BLANKS);
    /* Other rows of tildes underline a title or a compiler's message. */
    bool underlines = *at == '~' && !isalpha((unsigned char)*info) &&
                      (!is_line_end(info) || (size > MIN_FENCE && !masker->after_blank));
    if (size == 0 || underlines)
        return false;
    bool markdown = strncasecmp(info, "markdown", 8) == 0 || strncasecmp(info, "md", 2) == 0;
    masker->fence = (struct fence){line, at, size, .holds_markdown = markdown};
    fill(masker, at, at + size, '~');
    outdent_fence(masker);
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

bool fence_mask_line(struct masker *masker, const char *line)
{
    struct fence *fence = &masker->fence;
    const char *code = code_start(masker, line);
    if (!code) {
        *fence = (struct fence){0};
        return false;
    }
    memcpy(mask_at(masker, line), line, (size_t)(code - line));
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
