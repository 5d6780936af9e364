/* The Tokens view: latency, time to the first token, and memory. */
#include <inttypes.h>

#include "engine/base/text.h"
#include "ui/monitor/monitor_table.h"
#include "ui/monitor/views.h"

enum {
    COLUMN_MIN_WIDTH = 36,
    CHART_MIN_HEIGHT = 3,
    CHART_MAX_HEIGHT = 14,
    ROWS_BELOW_CHART = 15,
};

void tokens_draw_speed(struct pen *pen, const struct readings *readings, enum profile_phase phase)
{
    const struct profile_view *view = readings->view;
    const struct phase_summary *summary = &view->phases[phase];
    bool running = readings->state.running && phase == view->phase;
    bool decode = phase == PHASE_DECODE;
    pen_print(pen, running ? STYLE_MODEL : STYLE_STRONG, decode ? "DECODE" : "PREFILL");

    /* A batch's tokens are counted when it ends, so the rate of a running prefill would be low. */
    if (summary->tokens_per_second > 0 && (decode || !running)) {
        pen_print(pen, STYLE_STRONG, " %s tok/s", figure_number(summary->tokens_per_second).text);
        if (decode)
            pen_item(pen, STYLE_TEXT, "%s ms/tok",
                     figure_number(1e3 / summary->tokens_per_second).text);
        else
            pen_item(pen, STYLE_TEXT, "%" PRIu64 " tok", summary->tokens);
    }
    if (decode && view->tokens.latency.tokens > 0)
        pen_item(pen, STYLE_TEXT, "p99 %s", figure_seconds(view->tokens.latency.p99).text);
    else if (summary->seconds > 0)
        pen_item(pen, STYLE_TEXT, "%s", figure_seconds(summary->seconds).text);
}

void tokens_draw_drafts(struct page *page, const struct profile_view *view)
{
    const struct token_summary *tokens = &view->tokens;
    if (*view->setup.drafter) {
        struct pen pen = page_line(page);
        pen_print(&pen, STYLE_FAINT, "drafter ");
        pen_print(&pen, STYLE_TEXT, "%s", view->setup.drafter);
    }
    if (tokens->drafted == 0)
        return;
    struct pen pen = page_line(page);
    pen_print(&pen, STYLE_TEXT, "drafted %s", figure_count((double)tokens->drafted).text);
    pen_item(&pen, STYLE_TEXT, "accepted %s", figure_count((double)tokens->accepted).text);
    pen_item(&pen, STYLE_STRONG, "gain %.2fx", tokens->drafting_gain);
}

static void fill_band(const void *data, size_t index, struct monitor_cell *cells)
{
    const struct token_summary *tokens = data;
    const struct latency *band = &tokens->bands[index];
    double slowest = 0;
    for (size_t i = 0; i < tokens->band_count; i++)
        slowest = fmax(slowest, tokens->bands[i].median);
    cells[0].figure = figure_of("%" PRIu64 "-%" PRIu64, band->least_depth, band->most_depth);
    cells[1].figure = figure_seconds(band->median);
    cells[2].figure = figure_seconds(band->p99);
    cells[3].style = STYLE_LATENCY;
    cells[3].fraction = ratio(band->median, slowest);
}

static void draw_latencies(struct page *page, const struct token_summary *tokens)
{
    struct pen pen = page_line(page);
    pen_print(&pen, STYLE_STRONG, "Latency");
    pen_item(&pen, STYLE_TEXT, "median %s", figure_seconds(tokens->latency.median).text);
    pen_item(&pen, STYLE_TEXT, "p99 %s", figure_seconds(tokens->latency.p99).text);
    pen_item(&pen, STYLE_FAINT, "%" PRIu64 " token%s", tokens->latency.tokens,
             plural(tokens->latency.tokens));
    int height = int_max(page_room(page) - ROWS_BELOW_CHART, CHART_MIN_HEIGHT);
    chart_draw_columns(page, tokens, int_min(height, CHART_MAX_HEIGHT));
}

static void draw_depths(struct page *page, const struct token_summary *tokens)
{
    static const struct monitor_column columns[] = {
        {"depth", 5, COLUMN_TEXT},
        {"median", 7, COLUMN_NUMBER},
        {"p99", 7, COLUMN_NUMBER},
        {"", 2, COLUMN_BAR},
    };
    page_heading(page, "By context depth");
    monitor_table_draw(page, &(struct monitor_table){columns, COUNT_OF(columns), tokens->band_count,
                                                     fill_band, tokens, .one_band = true});
}

static void draw_first_token(struct page *page, const struct readings *readings)
{
    const struct token_summary *tokens = &readings->view->tokens;
    double whole = tokens->first_token_seconds;
    page_heading(page, figure_of("First token %s%s", figure_seconds(whole).text,
                                 tokens->replies > 1 ? " on average" : "")
                           .text);
    if (readings_are_remote(readings))
        return;
    for (enum first_token_part part = 0; part < FIRST_PART_COUNT; part++) {
        double seconds = tokens->first_token_parts[part];
        if (seconds > 0)
            page_part(page, profile_first_token_part_name(part), figure_seconds(seconds).text,
                      seconds / whole);
    }
    struct pen pen = page_line(page);
    pen_print(&pen, STYLE_TEXT, "%" PRIu64 " prompt tokens", tokens->prompt_tokens);
    pen_item(&pen, STYLE_TEXT, "%" PRIu64 " reused", tokens->reused_tokens);
}

static void draw_memory(struct page *page, const struct profile_view *view)
{
    const struct {
        const char *name;
        uint64_t bytes;
    } parts[] = {
        {"weights", view->setup.weight_bytes},
        {"cache", view->tokens.cache_bytes},
        {"scratch", view->setup.scratch_bytes},
    };
    double whole = (double)(parts[0].bytes + parts[1].bytes + parts[2].bytes);
    page_heading(page, "Memory");
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        page_part(page, parts[i].name, text_of_size(parts[i].bytes).text,
                  ratio((double)parts[i].bytes, whole));
    struct pen pen = page_line(page);
    pen_print(&pen, STYLE_FAINT, "the cache can grow to %s",
              text_of_size(view->setup.cache_bytes).text);
}

void tokens_draw(struct page *page, const struct readings *readings)
{
    const struct token_summary *tokens = &readings->view->tokens;
    if (tokens->latency.tokens > 0)
        draw_latencies(page, tokens);
    tokens_draw_drafts(page, readings->view);
    if (readings_are_remote(readings)) {
        if (tokens->first_token_seconds > 0)
            draw_first_token(page, readings);
        return;
    }
    struct page beside;
    struct page *right = page_split(page, &beside, COLUMN_MIN_WIDTH);
    if (tokens->band_count > 0)
        draw_depths(page, tokens);
    if (tokens->first_token_seconds > 0)
        draw_first_token(right, readings);
    draw_memory(right, readings->view);
    page_join(page, right);
}
