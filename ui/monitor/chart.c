#include "ui/monitor/chart.h"

#include <math.h>

#include "ui/monitor/figure.h"

enum {
    SCALE_WIDTH = 7
};

static const double mostly_working = 0.7;

enum style chart_work_style(double work)
{
    return work >= mostly_working ? STYLE_WORK : STYLE_WAIT;
}

void chart_draw_history(struct pen *pen, const struct series *history)
{
    for (size_t age = size_min(series_size(history), (size_t)pen_room(pen)); age-- > 0;)
        pen_level(pen, chart_work_style(series_at(history, age)), series_at(history, age));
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
