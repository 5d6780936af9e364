/* A document of headings, tables and notes, as text for a terminal or as one HTML page. All text is
 * escaped in both. */
#pragma once

#include "app/base/table.h"

/* Zeroed, it is an empty text. `out.failed` says whether memory ran out. */
struct document {
    bool html;
    struct buffer out;
    struct table table; /* the one being filled */
};

void document_begin(struct document *document, const char *title);
void document_end(struct document *document);
void document_free(struct document *document);

PRINTF_LIKE(2) void document_heading(struct document *document, const char *format, ...);
PRINTF_LIKE(2) void document_note(struct document *document, const char *format, ...);
void document_item(struct document *document, size_t number, const char *title,
                   const char *const lines[2]);

/* Appends `table`. Its first `text_columns` align left, and the rest right. */
void document_end_table(struct document *document, size_t text_columns);
