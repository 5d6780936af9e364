/* The rows of a text that grows at its end. Only the open block is laid out again, and the rows are
 * those that the whole text would give at once. A zeroed flow is empty. */
#pragma once

#include "ui/text/markdown_parser.h"
#include "ui/text/styled.h"

struct flow {
    struct rows rows;
    struct markdown_parts parts;
    size_t settled_rows, settled_code_blocks; /* of the closed parts */
};

/* Call before a change of width, of look, or of text that was seen. */
void flow_reset(struct flow *flow);

/* `text` is all of the text so far, and printable. */
void flow_update_plain(struct flow *flow, struct span text, int width, unsigned look);
void flow_update_markdown(struct flow *flow, struct span text, int width);
