#include "ui/text/code_block.h"

#include <md4c.h>

struct finder {
    size_t wanted, count;
    bool inside;
    struct buffer *out;
};

static int enter_block(MD_BLOCKTYPE type, void *detail, void *context)
{
    (void)detail;
    struct finder *finder = context;
    finder->inside = type == MD_BLOCK_CODE && ++finder->count == finder->wanted;
    return 0;
}

static int leave_block(MD_BLOCKTYPE type, void *detail, void *context)
{
    (void)type, (void)detail;
    ((struct finder *)context)->inside = false;
    return 0;
}

static int skip_span(MD_SPANTYPE type, void *detail, void *context)
{
    (void)type, (void)detail, (void)context;
    return 0;
}

static int take_text(MD_TEXTTYPE type, const MD_CHAR *text, MD_SIZE size, void *context)
{
    (void)type;
    struct finder *finder = context;
    if (finder->inside)
        buffer_append(finder->out, text, size);
    return 0;
}

size_t code_block_find(struct span markdown, size_t number, struct buffer *out)
{
    static const MD_PARSER parser = {
        .flags = MD_FLAG_NOHTML,
        .enter_block = enter_block,
        .leave_block = leave_block,
        .enter_span = skip_span,
        .leave_span = skip_span,
        .text = take_text,
    };
    struct finder finder = {.wanted = number, .out = out};
    out->failed |= md_parse(markdown.data, (MD_SIZE)markdown.size, &parser, &finder) != 0;
    return finder.count;
}
