/* The Overview: a short form of every view, which fits without scrolling. */
#include "ui/monitor/views.h"

enum {
    COLUMN_MIN_WIDTH = 60,
    ROOMY_HEIGHT = 24, /* from here on the advice has its evidence */
    TALL_HEIGHT = 36,  /* and from here the latencies have a scale */
    CHART_HEIGHT = 5,
    KERNELS_MIN_HEIGHT = 5,
    THREADS_MIN_HEIGHT = 5,
};

static enum profile_phase other_phase(const struct readings *readings)
{
    return readings->phase == PHASE_DECODE ? PHASE_PREFILL : PHASE_DECODE;
}

static void draw_latencies(struct page *page, const struct profile_view *view, bool tall)
{
    const struct token_summary *tokens = &view->tokens;
    if (tall) {
        chart_draw_columns(page, tokens, CHART_HEIGHT);
    } else {
        struct pen pen = page_line(page);
        if (tokens->recent_count > 0)
            pen_print(&pen, STYLE_FAINT, "latency ");
        chart_draw_sparkline(&pen, tokens);
    }
    tokens_draw_drafts(page, view);
}

static void draw_other_phase(struct page *page, const struct readings *readings)
{
    const struct phase_summary *summary = &readings->view->phases[other_phase(readings)];
    if (summary->row_count == 0 || page_room(page) < 2)
        return;
    page_gap(page);
    struct pen pen = page_line(page);
    tokens_draw_speed(&pen, readings, other_phase(readings));
    if (page_room(page) >= KERNELS_MIN_HEIGHT)
        kernels_draw_brief(page, summary, other_phase(readings), page_room(page));
}

/* The threads get their minimum height first; the kernels may use the rest. */
static void draw_tables(struct page *page, const struct readings *readings)
{
    struct page trial = {.area.width = page->area.width};
    threads_draw_brief(&trial, readings, THREADS_MIN_HEIGHT);
    kernels_draw_brief(page, readings_summary(readings), readings->phase,
                       page_room(page) - 1 - trial.lines);
    if (page_room(page) > trial.lines)
        page_gap(page);
    threads_draw_brief(page, readings, page_room(page));
    draw_other_phase(page, readings);
}

static void draw_wide(struct page *left, struct page *right, const struct readings *readings)
{
    draw_tables(left, readings);
    page_heading(right, "Advice");
    advice_draw_first(right, readings, true);
    page_heading(right, "Latency");
    draw_latencies(right, readings->view, true);
    if (profile_bandwidth(readings->view) > 0 && right->area.height >= TALL_HEIGHT) {
        page_heading(right, "Roofline");
        roofline_draw(right, readings);
    }
}

void overview_draw(struct page *page, const struct readings *readings)
{
    struct page right;
    if (page_split(page, &right, COLUMN_MIN_WIDTH) != page) {
        draw_wide(page, &right, readings);
        page_join(page, &right);
        return;
    }
    int height = page->area.height;
    bool roomy = height >= ROOMY_HEIGHT;
    draw_latencies(page, readings->view, height >= TALL_HEIGHT);
    if (roomy)
        page_gap(page);

    struct page advice = {.area.width = page->area.width};
    advice_draw_first(&advice, readings, roomy);
    page->reserved = advice.lines + 1;
    draw_tables(page, readings);
    page->reserved = 0;
    if (page_room(page) > advice.lines)
        page_gap(page);
    advice_draw_first(page, readings, roomy);
}
