/* Lays out Markdown or plain text in rows, as the text grows at its end. Only the open block is
 * laid out again, and the rows are those that the whole text would give at once. A zeroed flow is
 * empty. */
#pragma once

#include "ui/text/markdown_parser.h"
#include "ui/text/styled.h"

struct text_flow {
    struct rows rows;
    struct markdown_parts parts;
    size_t closed_rows, closed_code_blocks; /* of the closed parts */
};

/* Call before a change of width, of attributes, or of text already laid out. */
void flow_reset(struct text_flow *flow);

/* `text` is all of the text so far, and printable. */
void flow_update_plain(struct text_flow *flow, struct span text, int width, unsigned attributes);
void flow_update_markdown(struct text_flow *flow, struct span text, int width);
