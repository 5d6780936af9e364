#include "ui/text/flow.h"

#include "ui/text/markdown.h"

void flow_reset(struct text_flow *flow)
{
    rows_truncate(&flow->rows, 0);
    *flow = (struct text_flow){.rows = flow->rows};
}

static struct span from(struct span text, size_t start)
{
    return (struct span){text.data + start, text.size - start};
}

void flow_update_plain(struct text_flow *flow, struct span text, int width, unsigned attributes)
{
    struct rows *rows = &flow->rows;
    /* A word that grows can only leave the last row. */
    rows_truncate(rows, rows->count - (rows->count > 0));
    styled_append(&rows->styled, from(text, rows->styled.text.size), attributes);
    rows_wrap(rows, width);
}

void flow_update_markdown(struct text_flow *flow, struct span text, int width)
{
    rows_truncate(&flow->rows, flow->closed_rows);
    for (struct span part; markdown_next_part(&flow->parts, text, &part);)
        flow->closed_code_blocks =
            markdown_lay_out(part, width, flow->closed_code_blocks, &flow->rows);
    flow->closed_rows = flow->rows.count;
    markdown_lay_out(from(text, flow->parts.start), width, flow->closed_code_blocks, &flow->rows);
}
