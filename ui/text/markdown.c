#include "ui/text/markdown.h"

#include <stdio.h>

#include "ui/text/highlight.h"
#include "ui/text/markdown_table.h"
#include "ui/text/wrap.h"

enum {
    MAX_DEPTH = 24, /* deeper containers indent no further */
    MIN_TEXT_WIDTH = 8,
};

/* A quote, a list, an item or a code block: what puts a margin before the rows inside it. */
struct container {
    char mark[16];
    bool is_frame; /* the mark precedes every row, and not only the first */
    bool begun;    /* it has a row */
    bool tight;    /* no empty rows between the blocks inside */
};

struct renderer {
    struct rows *rows;
    int width;
    struct container containers[MAX_DEPTH + 1]; /* the first is the document */
    size_t depth;
    bool wants_gap;
    struct styled pending; /* the text of the innermost block */
    struct markdown_table table;
    unsigned block_attributes;
    int open_spans[MD_SPAN_CODE + 1];
    size_t code_blocks;
    struct span language; /* of the open code block */
};

static struct container *innermost(struct renderer *renderer)
{
    return &renderer->containers[size_min(renderer->depth, MAX_DEPTH)];
}

/* Returns how many containers have room for their margins, and the width that they leave. */
static size_t fit_margins(const struct renderer *renderer, int *width)
{
    size_t count = 0;
    for (*width = renderer->width; count <= size_min(renderer->depth, MAX_DEPTH); count++) {
        int margin = grapheme_measure(span_of(renderer->containers[count].mark));
        if (*width - margin < MIN_TEXT_WIDTH)
            break;
        *width -= margin;
    }
    return count;
}

static int text_width(const struct renderer *renderer)
{
    int width;
    fit_margins(renderer, &width);
    return width;
}

static void add_margins(struct renderer *renderer, bool in_gap)
{
    struct styled *out = &renderer->rows->styled;
    int width;
    for (size_t i = 0, count = fit_margins(renderer, &width); i < count; i++) {
        struct container *container = &renderer->containers[i];
        struct span mark = span_of(container->mark);
        if (in_gap && !container->begun)
            break;
        if (container->is_frame || !container->begun)
            styled_append(out, mark, container->is_frame ? STYLE_FRAME : STYLE_TERM);
        else
            styled_repeat(out, " ", grapheme_measure(mark), STYLE_TEXT);
        container->begun = true;
    }
}

static void add_row(struct renderer *renderer, struct wrapped_row row)
{
    struct rows *rows = renderer->rows;
    if (renderer->wants_gap && rows->count > 0) {
        add_margins(renderer, true);
        styled_append(&rows->styled, span_of("\n"), STYLE_TEXT);
        rows_end_row(rows);
    }
    renderer->wants_gap = false;
    add_margins(renderer, false);
    styled_copy(&rows->styled, &renderer->pending, row.start, row.next);
    if (row.last)
        styled_append(&rows->styled, span_of("\n"), STYLE_TEXT);
    rows_end_row(rows);
}

static void flush(struct renderer *renderer)
{
    struct span text = buffer_span(&renderer->pending.text);
    int width = text_width(renderer);
    for (struct wrapped_row row = {0}; row.next < text.size;) {
        row = wrap_row(text, row.next, width);
        add_row(renderer, row);
    }
    styled_truncate(&renderer->pending, 0);
}

static void push(struct renderer *renderer, struct container container)
{
    if (++renderer->depth <= MAX_DEPTH)
        *innermost(renderer) = container;
}

static void pop(struct renderer *renderer)
{
    const struct container *container = innermost(renderer);
    if (!container->begun && container->mark[0] && renderer->depth <= MAX_DEPTH)
        add_row(renderer, (struct wrapped_row){.last = true});
    renderer->depth--;
}

static void push_frame(struct renderer *renderer, const char *symbol)
{
    struct container frame = {.is_frame = true};
    snprintf(frame.mark, sizeof frame.mark, "%s ", symbol);
    push(renderer, frame);
}

static void push_item(struct renderer *renderer, struct span marker)
{
    struct container item = {.tight = innermost(renderer)->tight};
    struct span mark = marker.size > 0 ? marker : span_of(theme_symbols()->bullet);
    snprintf(item.mark, sizeof item.mark, "%.*s ", SPAN_ARGUMENTS(mark));
    push(renderer, item);
    /* With no room for its margin, a number or a sign is shown as text. */
    int width;
    if (marker.size > 0 && fit_margins(renderer, &width) <= renderer->depth) {
        styled_append(&renderer->pending, span_of(item.mark), STYLE_TERM);
        innermost(renderer)->begun = true;
    }
}

/* The header row shows the number that /copy takes. */
static void begin_code(struct renderer *renderer, struct span info)
{
    const char *space = memchr(info.data, ' ', info.size);
    renderer->language = (struct span){info.data, space ? (size_t)(space - info.data) : info.size};
    char number[32];
    snprintf(number, sizeof number, "%s[%zu]", info.size > 0 ? " " : "", ++renderer->code_blocks);
    push_frame(renderer, theme_symbols()->code);
    styled_append(&renderer->pending, info, STYLE_FAINT);
    styled_append(&renderer->pending, span_of(number), STYLE_FAINT);
    flush(renderer);
}

static void enter_block(struct renderer *renderer, MD_BLOCKTYPE type, const void *detail)
{
    const MD_BLOCK_UL_DETAIL *bulleted = detail;
    const MD_BLOCK_OL_DETAIL *numbered = detail;
    const MD_BLOCK_H_DETAIL *heading = detail;
    const struct span *label = detail;
    flush(renderer);
    renderer->wants_gap |= renderer->depth == 0;
    if (type == MD_BLOCK_QUOTE)
        push_frame(renderer, theme_symbols()->quote);
    else if (type == MD_BLOCK_UL)
        push(renderer, (struct container){.tight = bulleted->is_tight});
    else if (type == MD_BLOCK_OL)
        push(renderer, (struct container){.tight = numbered->is_tight});
    else if (type == MD_BLOCK_LI)
        push_item(renderer, *label);
    else if (type == MD_BLOCK_CODE)
        begin_code(renderer, *label);
    else if (type == MD_BLOCK_H)
        renderer->block_attributes = STYLE_HEADING | (heading->level == 1 ? EMPHASIS_UNDERLINE : 0);
    else if (type == MD_BLOCK_HR)
        styled_repeat(&renderer->pending, theme_symbols()->across, text_width(renderer),
                      STYLE_FRAME);
}

static void leave_block(struct renderer *renderer, MD_BLOCKTYPE type)
{
    if (type == MD_BLOCK_CODE)
        highlight_code(&renderer->pending, renderer->language);
    if (type == MD_BLOCK_TABLE) {
        markdown_table_lay_out(&renderer->table, text_width(renderer), &renderer->pending);
        rows_truncate(&renderer->table.cells, 0);
        renderer->table.columns = 0;
    }
    flush(renderer);
    if (type == MD_BLOCK_QUOTE || type == MD_BLOCK_UL || type == MD_BLOCK_OL ||
        type == MD_BLOCK_LI || type == MD_BLOCK_CODE)
        pop(renderer);
    renderer->block_attributes = STYLE_TEXT;
    renderer->wants_gap = !innermost(renderer)->tight;
}

static void end_cell(struct renderer *renderer, bool in_heading, MD_ALIGN align)
{
    struct markdown_table *table = &renderer->table;
    if (in_heading && table->columns++ < TABLE_MAX_COLUMNS)
        table->alignments[table->columns - 1] = align;
    styled_copy(&table->cells.styled, &renderer->pending, 0, renderer->pending.text.size);
    rows_end_row(&table->cells);
    styled_truncate(&renderer->pending, 0);
}

static void take_block(void *context, MD_BLOCKTYPE type, const void *detail, bool entering)
{
    struct renderer *renderer = context;
    if (type == MD_BLOCK_THEAD)
        renderer->block_attributes = entering ? STYLE_STRONG : STYLE_TEXT;
    else if ((type == MD_BLOCK_TH || type == MD_BLOCK_TD) && !entering)
        end_cell(renderer, type == MD_BLOCK_TH, ((const MD_BLOCK_TD_DETAIL *)detail)->align);
    else if (type <= MD_BLOCK_TABLE && entering)
        enter_block(renderer, type, detail);
    else if (type <= MD_BLOCK_TABLE)
        leave_block(renderer, type);
}

static void take_span(void *context, MD_SPANTYPE type, bool entering)
{
    struct renderer *renderer = context;
    if (type < COUNT_OF(renderer->open_spans))
        renderer->open_spans[type] += entering ? 1 : -1;
}

static void take_text(void *context, struct span text)
{
    struct renderer *renderer = context;
    const int *open = renderer->open_spans;
    unsigned attributes = open[MD_SPAN_CODE] ? STYLE_TERM : renderer->block_attributes;
    attributes |= (open[MD_SPAN_STRONG] ? EMPHASIS_BOLD : 0) |
                  (open[MD_SPAN_EM] ? EMPHASIS_ITALIC : 0) |
                  (open[MD_SPAN_A] ? EMPHASIS_UNDERLINE : 0);
    styled_append(&renderer->pending, text, attributes);
}

/* Appends the rows of printable `text`, after an empty one if there are some already. Its code
 * blocks are numbered on from `code_blocks`; returns the last number. */
static size_t markdown_lay_out(struct span text, int width, size_t code_blocks, struct rows *rows)
{
    struct renderer renderer = {.rows = rows, .width = width, .code_blocks = code_blocks};
    struct markdown_reader reader = {&renderer, take_block, take_span, take_text, NULL};
    rows->styled.text.failed |= !markdown_parse(text, &reader) ||
                                styled_failed(&renderer.pending) ||
                                styled_failed(&renderer.table.cells.styled);
    styled_free(&renderer.pending);
    rows_free(&renderer.table.cells);
    return renderer.code_blocks;
}

void flow_reset(struct text_flow *flow)
{
    rows_truncate(&flow->rows, 0);
    *flow = (struct text_flow){.rows = flow->rows};
}

void flow_update_plain(struct text_flow *flow, struct span text, int width, unsigned attributes)
{
    struct rows *rows = &flow->rows;
    /* A word that grows can only leave the last row. */
    rows_truncate(rows, rows->count - (rows->count > 0));
    size_t done = rows->styled.text.size;
    styled_append(&rows->styled, (struct span){text.data + done, text.size - done}, attributes);
    rows_wrap(rows, width);
}

void flow_update_markdown(struct text_flow *flow, struct span text, int width)
{
    rows_truncate(&flow->rows, flow->closed_rows);
    for (struct span part; markdown_next_part(&flow->parts, text, &part);)
        flow->closed_code_blocks =
            markdown_lay_out(part, width, flow->closed_code_blocks, &flow->rows);
    flow->closed_rows = flow->rows.count;
    struct span open = {text.data + flow->parts.start, text.size - flow->parts.start};
    markdown_lay_out(open, width, flow->closed_code_blocks, &flow->rows);
}
