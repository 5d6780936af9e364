/* The screen drops carriage returns before it parses a reply. This does the same, so that both see
 * the same blocks, and then restores them from the source, line by line. */
#include "ui/text/code_block.h"

#include <stdint.h>

#include "engine/base/reply_layout.h"
#include "ui/text/markdown_parser.h"

#define NO_LINE SIZE_MAX

struct block_finder {
    code_block_visitor *visit;
    void *context;
    bool failed;

    struct span rest; /* of the source, from the start of `rest_line` */
    size_t rest_line;
    size_t line; /* of the latest text that the parser gave */

    bool in_block;
    struct buffer code; /* of the open block, without carriage returns */
    size_t first_line;  /* NO_LINE while the block has only empty lines */
};

static size_t count_newlines(struct span text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == '\n';
    return count;
}

/* Removes the first line from `text`, and returns it without its newline. */
static struct span take_line(struct span *text)
{
    const char *newline = memchr(text->data, '\n', text->size);
    struct span line = {text->data, newline ? (size_t)(newline - text->data) : text->size};
    size_t taken = line.size + (newline != NULL);
    *text = (struct span){text->data + taken, text->size - taken};
    return line;
}

/* `code` is the end of the line `source`, except that md4c may have expanded a leading tab. */
static void append_restored_line(struct buffer *out, struct span code, struct span source)
{
    size_t start = source.size;
    for (; start > 0; start--) {
        if (code.size > 0 && source.data[start - 1] == code.data[code.size - 1])
            code.size--;
        else if (source.data[start - 1] != '\r')
            break;
    }
    buffer_append(out, code.data, code.size);
    buffer_append(out, source.data + start, source.size - start);
    buffer_append_text(out, "\n");
}

static void finish_block(struct block_finder *finder, bool is_fenced)
{
    SCOPED_BUFFER restored = {0};
    struct code_block block = {buffer_span(&finder->code), is_fenced, false};
    if (finder->first_line != NO_LINE) {
        for (; finder->rest_line < finder->first_line; finder->rest_line++)
            take_line(&finder->rest);
        for (struct span code = block.code; code.size > 0; finder->rest_line++)
            append_restored_line(&restored, take_line(&code), take_line(&finder->rest));
        block.code = buffer_span(&restored);
        block.is_closed = span_trim(finder->rest).size > 0;
    }
    finder->failed |= finder->code.failed || restored.failed;
    finder->visit(finder->context, &block);
}

static void take_block(void *context, MD_BLOCKTYPE type, const void *detail, bool entering)
{
    struct block_finder *finder = context;
    if (type != MD_BLOCK_CODE)
        return;
    if (!entering)
        finish_block(finder, ((const MD_BLOCK_CODE_DETAIL *)detail)->fence_char != '\0');
    finder->in_block = entering;
    finder->first_line = NO_LINE;
    buffer_truncate(&finder->code, 0);
}

static void take_text(void *context, struct span text)
{
    struct block_finder *finder = context;
    if (!finder->in_block)
        return;
    /* Line ends and indentation may be md4c's own text, which has no line. */
    if (finder->first_line == NO_LINE && span_trim(text).size > 0)
        finder->first_line = finder->line - count_newlines(buffer_span(&finder->code));
    buffer_append(&finder->code, text.data, text.size);
}

static void parse_part(struct block_finder *finder, struct span part)
{
    size_t end_line = finder->line + count_newlines(part);
    const struct markdown_reader reader = {finder, take_block, NULL, take_text, &finder->line};
    if (!markdown_parse(part, &reader))
        finder->failed = true;
    finder->line = end_line;
}

bool code_block_visit(struct span markdown, code_block_visitor *visit, void *context)
{
    SCOPED_BUFFER text = {0};
    for (size_t i = 0; i < markdown.size; i++)
        buffer_append(&text, markdown.data + i, markdown.data[i] != '\r');
    struct block_finder finder = {visit, context, text.failed, .rest = markdown};
    struct markdown_parts parts = {0};
    for (struct span part; markdown_next_part(&parts, buffer_span(&text), &part);)
        parse_part(&finder, part);
    parse_part(&finder, span_of(buffer_text(&text) + parts.start));
    buffer_free(&finder.code);
    return !finder.failed;
}

struct numbered_block {
    size_t number, count;
    struct buffer *out;
};

static void take_if_numbered(void *context, const struct code_block *block)
{
    struct numbered_block *wanted = context;
    if (++wanted->count == wanted->number)
        buffer_append(wanted->out, block->code.data, block->code.size);
}

size_t code_block_find(struct span markdown, size_t number, struct buffer *out)
{
    struct numbered_block wanted = {.number = number, .out = out};
    if (!code_block_visit(markdown, take_if_numbered, &wanted))
        out->failed = true;
    return wanted.count;
}
