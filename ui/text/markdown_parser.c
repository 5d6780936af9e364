#include "ui/text/markdown_parser.h"

#include "engine/base/buffer.h"

/* md4c has no flag against link definitions, and would swallow them. It is shown this byte, which
 * printable text never holds, in place of the colon of each "]:". */
#define HIDDEN_COLON '\1'

struct parse {
    const struct markdown_reader *reader;
    struct span last_text;
};

static void give_text(struct parse *parse, struct span text)
{
    const struct markdown_reader *reader = parse->reader;
    parse->last_text = text;
    while (reader->text && text.size > 0) {
        const char *colon = memchr(text.data, HIDDEN_COLON, text.size);
        size_t size = !colon ? text.size : size_max((size_t)(colon - text.data), 1);
        reader->text(reader->context,
                     colon == text.data ? span_of(":") : (struct span){text.data, size});
        text = (struct span){text.data + size, text.size - size};
    }
}

static void give_address(struct parse *parse, MD_ATTRIBUTE address)
{
    struct span label = parse->last_text;
    if (address.size == 0 ||
        (label.size == address.size && memcmp(label.data, address.text, label.size) == 0))
        return;
    give_text(parse, span_of(" ("));
    give_text(parse, (struct span){address.text, address.size});
    give_text(parse, span_of(")"));
}

static int enter_block(MD_BLOCKTYPE type, void *detail, void *context)
{
    const struct markdown_reader *reader = ((struct parse *)context)->reader;
    reader->block(reader->context, type, detail, true);
    return 0;
}

static int leave_block(MD_BLOCKTYPE type, void *detail, void *context)
{
    const struct markdown_reader *reader = ((struct parse *)context)->reader;
    reader->block(reader->context, type, detail, false);
    return 0;
}

static int enter_span(MD_SPANTYPE type, void *detail, void *context)
{
    (void)detail;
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
    if (type == MD_SPAN_A)
        give_address(parse, ((MD_SPAN_A_DETAIL *)detail)->href);
    else if (type == MD_SPAN_IMG)
        give_address(parse, ((MD_SPAN_IMG_DETAIL *)detail)->src);
    return 0;
}

static int take_text(MD_TEXTTYPE type, const MD_CHAR *text, MD_SIZE size, void *context)
{
    (void)type;
    give_text(context, (struct span){text, size});
    return 0;
}

bool markdown_parse(struct span text, const struct markdown_reader *reader)
{
    static const MD_PARSER parser = {
        .flags = MD_FLAG_NOHTML | MD_FLAG_TABLES,
        .enter_block = enter_block,
        .leave_block = leave_block,
        .enter_span = enter_span,
        .leave_span = leave_span,
        .text = take_text,
    };
    struct buffer source = {0};
    buffer_append(&source, text.data, text.size);
    for (size_t i = 1; i < source.size; i++)
        if (source.data[i] == ':' && source.data[i - 1] == ']')
            source.data[i] = HIDDEN_COLON;
    struct parse parse = {.reader = reader};
    bool parsed = !source.failed &&
                  md_parse(buffer_text(&source), (MD_SIZE)source.size, &parser, &parse) == 0;
    buffer_free(&source);
    return parsed;
}

struct block_count {
    size_t depth, outermost;
};

static void count_block(void *context, MD_BLOCKTYPE type, const void *detail, bool entering)
{
    (void)type, (void)detail;
    struct block_count *count = context;
    count->outermost += entering && count->depth == 1;
    count->depth = entering ? count->depth + 1 : count->depth - 1;
}

static size_t count_blocks(const char *start, const char *end)
{
    struct block_count count = {0};
    markdown_parse((struct span){start, (size_t)(end - start)},
                   &(struct markdown_reader){.context = &count, .block = count_block});
    return count.outermost;
}

/* A part begins with a whole line that follows an empty one and, as md4c sees it, opens an
 * outermost block. Each line that fails this test makes the next wait longer, which keeps the time
 * linear. */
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
