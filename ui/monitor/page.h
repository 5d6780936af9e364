/* A view's text, written line after line, of which an area shows a part. The lines outside it are
 * only counted, so a view need not know how far it is scrolled. */
#pragma once

#include <math.h>

#include "ui/draw/pen.h"
#include "ui/monitor/readings.h"

struct page {
    struct area area;
    int scrolled; /* lines above the area */
    int lines;    /* written so far */
    int reserved; /* for lines to come */
};

/* Adds a line. Its pen has no room if it is outside the area. */
struct pen page_line(struct page *page);

/* An empty line, except at the top. */
void page_gap(struct page *page);

/* The lines that can still be added without scrolling, besides the reserved ones. */
int page_room(const struct page *page);

/* A gap, a title, and a rule to the right edge. */
void page_heading(struct page *page, const char *title);

/* Wrapped text, which starts `indent` cells from the left. */
void page_paragraph(struct page *page, enum style style, int indent, const char *text);

/* A gap, and a faint paragraph. */
PRINTF_LIKE(2) void page_note(struct page *page, const char *format, ...);

/* A part of a whole: its name, its amount, its share and a bar. */
void page_part(struct page *page, const char *name, const char *amount, double share);

/* Splits a wide page into two columns and returns the right one; for a narrow page, returns the
 * page itself. `page_join` restores the full width, below the longer column. */
struct page *page_split(struct page *page, struct page *right, int least_width);
void page_join(struct page *page, const struct page *right);

/* Numbers as short text, to about three digits. One that is not known (NaN) is left blank. */

struct monitor_figure {
    char text[48];
};

PRINTF_LIKE(1) struct monitor_figure figure_of(const char *format, ...);

/* For a measure of which zero means "not known". */
static inline double known(double value)
{
    return value > 0 ? value : NAN;
}

struct monitor_figure figure_number(double value);    /* "0.42", "41.6", "1203" */
struct monitor_figure figure_count(double count);     /* "812", "12.4k", "3.10M" */
struct monitor_figure figure_percent(double ratio);   /* "49%", "0.3%" */
struct monitor_figure figure_seconds(double seconds); /* "24.3 ms" */

/* Charts. Their shapes show the values, so they need no colour. */

/* The style of a thread that works for this share of the time. */
enum style chart_work_style(double work);

/* A cell whose value is zero. */
const char *chart_empty_symbol(void);

/* One cell for each of the newest shares of work that fit. */
void chart_draw_history(struct pen *pen, const struct series *history);

/* The newest latencies that fit, from zero to the slowest of them: in one row, or in `height` rows
 * beside a scale. */
void chart_draw_sparkline(struct pen *pen, const struct token_summary *tokens);
void chart_draw_columns(struct page *page, const struct token_summary *tokens, int height);
