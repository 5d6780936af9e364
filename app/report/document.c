#include "app/report/document.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    LINE_MAX_BYTES = 512,
    TEXT_WIDTH = 100, /* a wider table is continued below */
};

/* Formats the arguments of the calling function into the array `line`. */
#define FORMAT_LINE(line, format)                           \
    do {                                                    \
        va_list arguments;                                  \
        va_start(arguments, format);                        \
        vsnprintf((line), sizeof(line), format, arguments); \
        va_end(arguments);                                  \
    } while (0)

static const char STYLE[] =
    ":root{color-scheme:light dark}"
    "body{font:15px/1.45 system-ui,sans-serif;max-width:70rem;margin:2rem auto;padding:0 1rem}"
    "h2{font-size:1.15rem;margin:2.2rem 0 .6rem;border-bottom:1px solid #8886}"
    "div{overflow-x:auto;margin:.8rem 0}"
    "table{border-collapse:collapse;font-variant-numeric:tabular-nums;font-size:14px}"
    "td,th{padding:.15rem .7rem;text-align:right;white-space:pre}"
    ".text{text-align:left}tr:nth-child(even){background:#8881}"
    "svg{display:block;max-width:100%;height:auto;margin:.8rem 0;font-size:12px;fill:currentColor}";

static void append_between(struct document *document, const char *before, const char *text,
                           const char *after)
{
    buffer_append_text(&document->out, before);
    table_escape(&document->out, text, document->html);
    buffer_append_text(&document->out, after);
}

void document_begin(struct document *document, const char *title)
{
    if (document->html) {
        buffer_printf(&document->out,
                      "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                      "<meta name=\"viewport\" content=\"width=device-width\">\n"
                      "<meta http-equiv=\"Content-Security-Policy\" "
                      "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
                      "<style>%s</style>\n",
                      STYLE);
        append_between(document, "<title>", title, "</title>\n");
    }
    append_between(document, document->html ? "<h1>" : "", title,
                   document->html ? "</h1>\n" : "\n");
}

void document_end(struct document *document)
{
    buffer_append_text(&document->out, document->html ? "</html>\n" : "");
}

void document_free(struct document *document)
{
    buffer_free(&document->out);
}

void document_heading(struct document *document, const char *format, ...)
{
    char line[LINE_MAX_BYTES];
    FORMAT_LINE(line, format);
    append_between(document, document->html ? "<h2>" : "\n", line,
                   document->html ? "</h2>\n" : "\n");
}

void document_note(struct document *document, const char *format, ...)
{
    char line[LINE_MAX_BYTES];
    FORMAT_LINE(line, format);
    append_between(document, document->html ? "<p>" : "  ", line, document->html ? "</p>\n" : "\n");
}

void document_item(struct document *document, size_t number, const char *title,
                   const char *const lines[2])
{
    buffer_printf(&document->out, "%s%zu. ", document->html ? "<p><b>" : "  ", number);
    append_between(document, "", title, document->html ? "</b>" : "");
    for (size_t i = 0; i < 2; i++)
        append_between(document, document->html ? "<br>" : "\n     ", lines[i], "");
    buffer_append_text(&document->out, document->html ? "</p>\n" : "\n");
}

void document_end_table(struct document *document, size_t text_columns)
{
    struct table_layout layout = {
        .indent = 2, .gap = 2, .left_columns = text_columns, .line_max = TEXT_WIDTH};
    if (document->html)
        table_append_html(&document->table, text_columns, &document->out);
    else
        table_append_text(&document->table, layout, &document->out);
}
