#include "ui/monitor/page.h"

#include <stdarg.h>
#include <stdio.h>

#include "ui/text/wrap.h"

struct monitor_figure figure_of(const char *format, ...)
{
    struct monitor_figure figure;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(figure.text, sizeof figure.text, format, arguments);
    va_end(arguments);
    return figure;
}

static struct monitor_figure with_unit(double value, const char *unit)
{
    int decimals = value < 0.0005 ? 0 : (value < 99.95) + (value < 9.995) + (value < 0.0995);
    return isfinite(value) ? figure_of("%.*f%s", decimals, value, unit)
                           : (struct monitor_figure){""};
}

struct monitor_figure figure_number(double value)
{
    return with_unit(value, "");
}

struct monitor_figure figure_count(double count)
{
    if (count < 9999.5)
        return figure_of("%.0f", count);
    return count < 999500 ? with_unit(count * 1e-3, "k") : with_unit(count * 1e-6, "M");
}

struct monitor_figure figure_percent(double ratio)
{
    int decimals = ratio >= 0.0005 && ratio < 0.0095;
    return isfinite(ratio) ? figure_of("%.*f%%", decimals, ratio * 100)
                           : (struct monitor_figure){""};
}

struct monitor_figure figure_seconds(double seconds)
{
    if (seconds > 0 && seconds < 0.9995e-3)
        return with_unit(seconds * 1e6, " us");
    return seconds < 0.9995 ? with_unit(seconds * 1e3, " ms") : with_unit(seconds, " s");
}

enum {
    SCALE_WIDTH = 7,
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

static const double mostly_working = 0.7;

enum style chart_work_style(double work)
{
    return work >= mostly_working ? STYLE_WORK : STYLE_WAIT;
}

const char *chart_empty_symbol(void)
{
    return theme_is_unicode() ? "·" : " ";
}

void chart_draw_history(struct pen *pen, const struct series *history)
{
    size_t count = size_min(size_min(history->added, SERIES_CAPACITY), (size_t)pen_room(pen));
    for (size_t i = history->added - count; i < history->added; i++) {
        float work = history->values[i % SERIES_CAPACITY];
        pen_level(pen, chart_work_style(work), work);
    }
}

struct latencies {
    const float *first, *end;
    double slowest;
};

static struct latencies newest(const struct token_summary *tokens, int cells)
{
    const float *end = tokens->recent + tokens->recent_count;
    size_t count = size_min(tokens->recent_count, (size_t)int_max(cells, 0));
    struct latencies latencies = {end - count, end, 0};
    for (const float *latency = latencies.first; latency < end; latency++)
        latencies.slowest = fmax(latencies.slowest, *latency);
    return latencies;
}

void chart_draw_sparkline(struct pen *pen, const struct token_summary *tokens)
{
    struct latencies shown = newest(tokens, pen_room(pen));
    for (const float *latency = shown.first; latency < shown.end; latency++)
        pen_level(pen, STYLE_LATENCY, ratio(*latency, shown.slowest));
}

void chart_draw_columns(struct page *page, const struct token_summary *tokens, int height)
{
    struct latencies shown = newest(tokens, page->area.width - SCALE_WIDTH - 1);
    for (int row = height; shown.slowest > 0 && row-- > 0;) {
        struct pen pen = page_line(page);
        struct monitor_figure mark = row == height - 1   ? figure_seconds(shown.slowest)
                                     : row == height / 2 ? figure_of("latency")
                                                         : figure_of("%s", row == 0 ? "0" : "");
        pen_print(&pen, STYLE_FAINT, "%*s ", SCALE_WIDTH, mark.text);
        for (const float *latency = shown.first; latency < shown.end; latency++) {
            int steps = (int)ceil(*latency / shown.slowest * height * THEME_STEPS);
            int filled = int_min(int_max(steps - row * THEME_STEPS, 0), THEME_STEPS);
            pen_write(&pen, STYLE_LATENCY, span_of(theme_symbols()->heights[filled]));
        }
    }
}
