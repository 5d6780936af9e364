#include "ui/text/markdown_parser.h"

#include <ctype.h>
#include <stdint.h>

#include "ui/text/markdown_formula.h"
#include "ui/text/markdown_mask.h"

struct parse {
    const struct markdown_reader *reader;
    struct masked_text source;
    size_t offset; /* the end of the latest text or list marker */
    struct span last_text;
};

/* The text at a piece of the mask. Newlines and indentation that md4c adds are returned as is. */
static struct span unmask(struct parse *parse, const char *piece, size_t size)
{
    size_t offset = (uintptr_t)piece - (uintptr_t)parse->source.mask.data;
    if (offset >= parse->source.mask.size)
        return size > 0 ? (struct span){piece, size} : span_of("");
    for (size_t i = parse->offset; parse->reader->line && i < offset + size; i++)
        *parse->reader->line += parse->source.text.data[i] == '\n';
    parse->offset = size_max(parse->offset, offset + size);
    return (struct span){parse->source.text.data + offset, size};
}

static void emit_text(struct parse *parse, struct span text)
{
    parse->last_text = text;
    if (parse->reader->text)
        parse->reader->text(parse->reader->context, text);
}

static void emit_address(struct parse *parse, struct span address)
{
    struct span label = parse->last_text;
    if (label.size == address.size && memcmp(label.data, address.data, label.size) == 0)
        return;
    emit_text(parse, span_of(" ("));
    emit_text(parse, address);
    emit_text(parse, span_of(")"));
}

/* Whether the bullet at `offset` could be an operator, as in "- 5" and "- x", or mark a line of a
 * diff. A word, a quotation or markup after it makes it a plain bullet. */
static bool may_be_sign(const struct masked_text *source, size_t offset)
{
    const char *bullet = source->text.data + offset;
    const char *item = bullet + 1 + strspn(bullet + 1, " ");
    unsigned char first = (unsigned char)item[0], second = (unsigned char)item[1];
    if (*bullet == '+')
        return true;
    if (source->mask.data[item - source->text.data] != MASK_TEXT)
        return false;
    bool is_word = isalpha(first) && (isalpha(second) || strchr("AI", first));
    if (!is_word && first < 0x80 && first != '"' && first != '[')
        return true;
    const char *end = item + strcspn(item, "=\n");
    return *end == '=' || (*end == '\n' && end[1] == '+');
}

/* md4c does not say where an item begins, but its marker is the next one in the mask. */
static struct span next_marker(struct parse *parse)
{
    const char *marker = parse->source.mask.data + parse->offset;
    marker += strcspn(marker, (char[]){MASK_BULLET, '0', '1', '\0'});
    struct span written = unmask(parse, marker, *marker ? strspn(marker, "01") + 1 : 0);
    return written.size == 1 && !may_be_sign(&parse->source, parse->offset - 1) ? span_of("")
                                                                                : written;
}

static int enter_block(MD_BLOCKTYPE type, void *detail, void *context)
{
    struct parse *parse = context;
    const MD_BLOCK_CODE_DETAIL *code = detail;
    struct span label;
    if (type == MD_BLOCK_LI || type == MD_BLOCK_CODE) {
        label = type == MD_BLOCK_LI ? next_marker(parse)
                                    : unmask(parse, code->info.text, code->info.size);
        detail = &label;
    }
    parse->reader->block(parse->reader->context, type, detail, true);
    return 0;
}

static int leave_block(MD_BLOCKTYPE type, void *detail, void *context)
{
    const struct markdown_reader *reader = ((struct parse *)context)->reader;
    reader->block(reader->context, type, detail, false);
    return 0;
}

static int enter_span(MD_SPANTYPE type, void *detail UNUSED, void *context)
{
    struct parse *parse = context;
    parse->last_text = span_of("");
    if (parse->reader->span)
        parse->reader->span(parse->reader->context, type, true);
    return 0;
}

static int leave_span(MD_SPANTYPE type, void *detail, void *context)
{
    struct parse *parse = context;
    if (parse->reader->span)
        parse->reader->span(parse->reader->context, type, false);
    if (type == MD_SPAN_A) {
        const MD_SPAN_A_DETAIL *link = detail;
        emit_address(parse, unmask(parse, link->href.text, link->href.size));
    }
    return 0;
}

static void emit_formula(struct parse *parse, struct span source)
{
    SCOPED_BUFFER text = {0};
    bool converted = parse->reader->text && formula_append(source, &text) && !text.failed;
    emit_text(parse, converted ? buffer_span(&text) : source);
    parse->last_text = source;
}

static int take_text(MD_TEXTTYPE type UNUSED, const MD_CHAR *piece, MD_SIZE size, void *context)
{
    const char *end = piece + size;
    for (const char *start; (start = memchr(piece, MASK_FORMULA_START, (size_t)(end - piece)));) {
        emit_text(context, unmask(context, piece, (size_t)(start - piece)));
        for (piece = start + 1; piece < end && *piece == MASK_FORMULA;)
            piece++;
        emit_formula(context, unmask(context, start, (size_t)(piece - start)));
    }
    emit_text(context, unmask(context, piece, (size_t)(end - piece)));
    return 0;
}

static bool parse_text(struct span text, bool open_ended, const struct markdown_reader *reader)
{
    static const MD_PARSER parser = {
        .flags = MD_FLAG_NOHTML | MD_FLAG_TABLES,
        .enter_block = enter_block,
        .leave_block = leave_block,
        .enter_span = enter_span,
        .leave_span = leave_span,
        .text = take_text,
    };
    struct parse parse = {.reader = reader};
    const struct buffer *mask = &parse.source.mask;
    bool parsed = markdown_mask(text, open_ended, &parse.source) &&
                  md_parse(buffer_text(mask), (MD_SIZE)mask->size, &parser, &parse) == 0;
    buffer_free(&parse.source.text);
    buffer_free(&parse.source.mask);
    return parsed;
}

bool markdown_parse(struct span text, const struct markdown_reader *reader)
{
    return parse_text(text, false, reader);
}

struct block_count {
    size_t depth, outermost;
};

static void count_block(void *context, MD_BLOCKTYPE type UNUSED, const void *detail UNUSED,
                        bool entering)
{
    struct block_count *count = context;
    count->outermost += entering && count->depth == 1;
    count->depth = entering ? count->depth + 1 : count->depth - 1;
}

static size_t count_blocks(const char *start, const char *end)
{
    struct block_count count = {0};
    parse_text((struct span){start, (size_t)(end - start)}, true,
               &(struct markdown_reader){.context = &count, .block = count_block});
    return count.outermost;
}

/* A part begins with a whole line that follows an empty one and, as md4c sees it, opens an
 * outermost block. After a line fails this test, the scan skips an eighth of the part's size, which
 * keeps the time linear. */
bool markdown_next_part(struct markdown_parts *parts, struct span text, struct span *part)
{
    const char *start = text.data + parts->start, *end = text.data + text.size;
    while (parts->scanned < text.size) {
        const char *gap = memmem(text.data + parts->scanned, text.size - parts->scanned, "\n\n", 2);
        const char *line_end = gap ? memchr(gap + 2, '\n', (size_t)(end - gap - 2)) : NULL;
        if (!line_end)
            return false;
        const char *line = gap + 2;
        parts->scanned = (size_t)(gap + 1 - text.data);
        if (strchr(" \t\n", *line))
            continue;
        *part = (struct span){start, (size_t)(line - start)};
        if (count_blocks(start, line_end + 1) > count_blocks(start, line)) {
            parts->start += part->size;
            return true;
        }
        parts->scanned += part->size / 8;
    }
    return false;
}
