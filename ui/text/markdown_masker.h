/* The state of markdown_mask while it scans a text line by line, and the helpers that
 * markdown_mask.c and markdown_fence.c share. */
#pragma once

#include "engine/base/buffer.h"
#include "ui/text/markdown_inline.h"

#define BLANKS " \t"

enum { CODE_INDENT = 4 };

struct fence {
    /* The opening fence's line, what follows any quote marks, and its own marks; null outside a
     * fenced block. */
    const char *line, *indent, *marks;
    size_t size;
    size_t outdent; /* the bytes of its indentation that the first line of code lacks */
    size_t depth;   /* of the fences that are open inside it */
    bool holds_markdown, has_code;
};

/* Spaces to insert before an offset of the text. */
struct padding {
    size_t offset, size;
};

/* Pointers are into `text`, which is terminated. */
struct masker {
    const char *text, *end;
    const char *formula_end; /* of the latest that opened a line */
    char *mask;
    bool open_ended;
    size_t margin; /* the bytes before the content of the innermost list item */
    bool after_blank, after_quote, in_indented_code, in_formula;
    struct fence fence;
    struct buffer paddings; /* struct padding, in order */
    size_t table_columns;
    const char *delimiter_row; /* of the latest table */
};

static inline char *mask_at(const struct masker *masker, const char *at)
{
    return masker->mask + (at - masker->text);
}

static inline void fill(struct masker *masker, const char *start, const char *end, char byte)
{
    memset(mask_at(masker, start), byte, (size_t)(end - start));
}

static inline const char *skip(const char *at, const char *bytes)
{
    return at + strspn(at, bytes);
}

static inline const char *line_end(const char *at)
{
    return strchrnul(at, '\n');
}

static inline const char *next_line(const char *at)
{
    at = line_end(at);
    return at + (*at == '\n');
}

static inline bool is_line_end(const char *at)
{
    return *at == '\n' || *at == '\0';
}

static inline bool is_blank(const char *at)
{
    return is_line_end(skip(at, BLANKS));
}

static inline size_t run_size(const char *at)
{
    return strspn(at, (char[]){*at, '\0'});
}

static inline bool is_code_indent(const char *start, const char *end)
{
    return end - start >= CODE_INDENT || memchr(start, '\t', (size_t)(end - start));
}
