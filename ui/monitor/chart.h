/* Pictures of numbers. Each reads without colour: the shapes carry the values. */
#pragma once

#include "engine/profile/view.h"
#include "ui/monitor/page.h"
#include "ui/monitor/series.h"

/* The style of a thread that works for this share of the time. */
enum style chart_work_style(double work);

/* One cell for each of the newest shares of work that fit. */
void chart_draw_history(struct pen *pen, const struct series *history);

/* The newest latencies that fit, from zero to the slowest of them: in one row, or in `height` rows
 * beside a scale. */
void chart_draw_sparkline(struct pen *pen, const struct token_summary *tokens);
void chart_draw_columns(struct page *page, const struct token_summary *tokens, int height);
