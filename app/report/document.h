/* A document of headings, tables and notes, as text for a terminal or as one HTML page. Whatever is
 * put in stays text in both. */
#pragma once

#include "engine/base/buffer.h"

/* Zeroed, it is an empty text. `out.failed` says whether memory ran out. */
struct document {
    bool html;
    struct buffer out;
    struct buffer cells; /* of the table that is being filled, each ended by a NUL */
    size_t cell_count;
    size_t columns;
};

void document_begin(struct document *document, const char *title);
void document_end(struct document *document);
void document_free(struct document *document);

PRINTF_LIKE(2) void document_heading(struct document *document, const char *format, ...);
PRINTF_LIKE(2) void document_note(struct document *document, const char *format, ...);
void document_item(struct document *document, size_t number, const char *title,
                   const char *const lines[2]);

/* A table's first row has its headings, and all its rows are as long. */
PRINTF_LIKE(2) void document_cell(struct document *document, const char *format, ...);
void document_end_row(struct document *document);

/* The first `text_columns` are aligned left, and the rest right. */
void document_end_table(struct document *document, size_t text_columns);

/* On one line, and escaped for HTML if the page is that. */
void document_append_text(struct document *document, const char *text);
