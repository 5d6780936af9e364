#include "ui/text/fenced_code.h"

#include "engine/base/reply_layout.h"
#include "ui/text/code_block.h"

struct extraction {
    bool all;
    struct buffer *out;
    size_t start; /* of the code in `out` */
    struct fenced_code found;
};

static void take_if_fenced(void *context, const struct code_block *block)
{
    struct extraction *extraction = context;
    struct buffer *out = extraction->out;
    if (!block->is_fenced || (extraction->found.blocks++ > 0 && !extraction->all))
        return;
    if (out->size > extraction->start)
        buffer_append_text(out, span_ends_with(buffer_span(out), "\r\n") ? "\r\n" : "\n");
    buffer_append(out, block->code.data, block->code.size);
    extraction->found.is_closed = block->is_closed;
}

/* In a shell, the backticks around a command would run its output too. */
static void take_unfenced(const char *text, struct buffer *out)
{
    struct span trimmed = span_trim(span_of(text));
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
    struct extraction extraction = {all, out, out->size, {0}};
    if (!code_block_visit(span_of(text), take_if_fenced, &extraction))
        out->failed = true;
    if (extraction.found.blocks == 0)
        take_unfenced(text, out);
    if (out->size > extraction.start && out->data[out->size - 1] != '\n')
        buffer_append_text(out, "\n");
    return extraction.found;
}
