#include "ui/text/flow.h"

#include <ctype.h>

#include "ui/text/markdown.h"
#include "ui/text/markdown_parser.h"

void flow_reset(struct flow *flow)
{
    rows_truncate(&flow->rows, 0);
    *flow = (struct flow){.rows = flow->rows};
}

static struct span unsettled(const struct flow *flow, struct span text, size_t end)
{
    return (struct span){text.data + flow->settled.size, end - flow->settled.size};
}

void flow_update_plain(struct flow *flow, struct span text, int width, unsigned look)
{
    struct rows *rows = &flow->rows;
    /* A word that grows can only leave the last row. */
    rows_truncate(rows, rows->count - (rows->count > 0));
    flow->settled.size = rows->styled.text.size;
    styled_append(&rows->styled, unsettled(flow, text, text.size), look);
    rows_wrap(rows, width);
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

static size_t count_blocks(struct span text)
{
    struct block_count count = {0};
    markdown_parse(text, &(struct markdown_reader){.context = &count, .block = count_block});
    return count.outermost;
}

/* The start of the last new, whole line that follows an empty one and, as md4c sees it, begins an
 * outermost block. Zero if there is none. */
static size_t find_boundary(const struct flow *flow, struct span text)
{
    size_t end = 0;
    for (size_t start = text.size; start >= flow->settled.size + 2; start--) {
        if (text.data[start - 1] != '\n')
            continue;
        if (end > 0 && text.data[start - 2] == '\n' && !isspace((unsigned char)text.data[start]) &&
            count_blocks(unsettled(flow, text, end)) > count_blocks(unsettled(flow, text, start)))
            return start;
        if (start <= flow->seen)
            break;
        end = start;
    }
    return 0;
}

void flow_update_markdown(struct flow *flow, struct span text, int width)
{
    rows_truncate(&flow->rows, flow->settled.rows);
    /* Most texts come whole and never grow. */
    size_t boundary = flow->seen > 0 ? find_boundary(flow, text) : 0;
    if (boundary > 0) {
        flow->settled.code_blocks = markdown_lay_out(unsettled(flow, text, boundary), width,
                                                     flow->settled.code_blocks, &flow->rows);
        flow->settled.size = boundary;
        flow->settled.rows = flow->rows.count;
    }
    markdown_lay_out(unsettled(flow, text, text.size), width, flow->settled.code_blocks,
                     &flow->rows);
    flow->seen = text.size;
}
