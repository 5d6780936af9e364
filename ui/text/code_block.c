#include "ui/text/code_block.h"

#include "engine/base/text.h"
#include "ui/text/markdown_parser.h"

struct finder {
    size_t wanted, count;
    bool inside;
    struct buffer *out;
};

static void take_block(void *context, MD_BLOCKTYPE type, const void *detail UNUSED, bool entering)
{
    struct finder *finder = context;
    finder->inside = entering && type == MD_BLOCK_CODE && ++finder->count == finder->wanted;
}

static void take_text(void *context, struct span text)
{
    struct finder *finder = context;
    if (finder->inside)
        buffer_append(finder->out, text.data, text.size);
}

size_t code_block_find_exact(struct span markdown, size_t number, struct buffer *out)
{
    struct finder finder = {.wanted = number, .out = out};
    SCOPED_BUFFER text = {0};
    for (size_t i = 0; i < markdown.size; i++)
        buffer_append(&text, markdown.data + i, markdown.data[i] != '\r');
    struct markdown_reader reader = {&finder, take_block, NULL, take_text};
    struct markdown_parts parts = {0};
    for (struct span part; markdown_next_part(&parts, buffer_span(&text), &part);)
        out->failed |= !markdown_parse(part, &reader);
    out->failed |=
        text.failed || !markdown_parse(span_of(buffer_text(&text) + parts.start), &reader);
    return finder.count;
}

size_t code_block_find(struct span markdown, size_t number, struct buffer *out)
{
    SCOPED_BUFFER printable = {0};
    text_append_printable(&printable, markdown);
    out->failed |= printable.failed;
    return code_block_find_exact(buffer_span(&printable), number, out);
}
