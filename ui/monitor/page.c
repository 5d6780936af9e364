#include "ui/monitor/page.h"

#include <stdarg.h>
#include <stdio.h>

#include "ui/monitor/figure.h"
#include "ui/text/wrap.h"

enum {
    LABEL_WIDTH = 21,
    GUTTER = 3,
    BAR_MAX_WIDTH = 40,
    TEXT_MAX = 512,
};

struct pen page_line(struct page *page)
{
    return pen_at(page->area, page->lines++ - page->scrolled);
}

void page_gap(struct page *page)
{
    page->lines += page->lines > 0;
}

int page_room(const struct page *page)
{
    return int_max(page->area.height - page->lines - page->reserved, 0);
}

void page_heading(struct page *page, const char *title)
{
    page_gap(page);
    struct pen pen = page_line(page);
    pen_print(&pen, STYLE_STRONG, "%s ", title);
    pen_repeat(&pen, STYLE_FAINT, theme_symbols()->across, pen_room(&pen));
}

void page_paragraph(struct page *page, enum style style, int indent, const char *text)
{
    struct span whole = span_of(text);
    for (struct wrapped_row row = {0}; !row.last;) {
        row = wrap_row(whole, row.next, int_max(page->area.width - indent, 1));
        struct pen pen = page_line(page);
        pen_skip(&pen, indent);
        pen_write(&pen, style, wrap_row_text(whole, row));
    }
}

void page_note(struct page *page, const char *format, ...)
{
    char text[TEXT_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    page_gap(page);
    page_paragraph(page, STYLE_FAINT, 0, text);
}

void page_part(struct page *page, const char *name, const char *amount, double share)
{
    struct pen pen = page_line(page);
    pen_print(&pen, STYLE_FAINT, "%-12s", name);
    pen_print(&pen, STYLE_TEXT, "%8s %4s ", amount, figure_percent(share).text);
    pen_bar(&pen, STYLE_TERM, share, int_min(pen_room(&pen), BAR_MAX_WIDTH));
}

void page_fact(struct page *page, const char *label, const char *format, ...)
{
    char value[TEXT_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    struct pen pen = page_line(page);
    pen_print(&pen, STYLE_FAINT, "%-*s", LABEL_WIDTH, label);
    pen_write(&pen, STYLE_TEXT, span_of(value));
}

struct page *page_split(struct page *page, struct page *right, int least_width)
{
    int width = (page->area.width - GUTTER) / 2;
    if (width < least_width)
        return page;
    *right = *page;
    page->area.width = width;
    right->area.left += width + GUTTER;
    right->area.width -= width + GUTTER;
    return right;
}

void page_join(struct page *page, const struct page *right)
{
    page->area.width = right->area.left + right->area.width - page->area.left;
    page->lines = int_max(page->lines, right->lines);
}
