#include "ui/monitor/monitor.h"

#include <math.h>
#include <stdlib.h>

#include "ui/monitor/views.h"
#include "ui/text/wrap.h"

enum {
    PERIOD_WIDTH = 11,
    SPEED_WIDTH = 48,
    HINTS_MIN_HEIGHT = 8,
    GAP_MIN_HEIGHT = 28,
    STRIP_HINTS_MIN_WIDTH = 64,
};

struct scroll {
    int top;    /* the view's first visible line */
    int height; /* the number of visible lines */
};

struct monitor {
    struct readings *readings;
    struct choices choices;
    struct scroll scroll;
    bool analyzed; /* the readings follow the latest sample and choices */
    bool folded;   /* the terminal has room only for a strip, unless it is enlarged */
};

static const struct {
    const char *title;
    void (*draw)(struct page *page, const struct readings *readings);
} views[VIEW_COUNT] = {
    [VIEW_OVERVIEW] = {"Overview", overview_draw}, [VIEW_KERNELS] = {"Kernels", kernels_draw},
    [VIEW_THREADS] = {"Threads", threads_draw},    [VIEW_ROOFLINE] = {"Roofline", roofline_draw},
    [VIEW_TOKENS] = {"Tokens", tokens_draw},       [VIEW_SUMMARY] = {"Summary", summary_draw},
    [VIEW_ADVICE] = {"Advice", advice_draw},       [VIEW_EXPERTS] = {"Experts", experts_draw},
};

/* A remote server has only the Tokens view. */
static enum view view_of(const struct readings *readings)
{
    return readings_are_remote(readings) ? VIEW_TOKENS : readings->choices.values[CHOICE_VIEW];
}

static bool has_begun(const struct readings *readings)
{
    return readings->state.running || readings->view->profiled_seconds > 0;
}

static void put_right(struct pen *pen, enum style style, struct monitor_figure figure)
{
    struct span text = span_of(figure.text);
    if (grapheme_measure(text) > pen_room(pen))
        return;
    struct pen right = pen_take_right(pen, grapheme_measure(text));
    pen_write(&right, style, text);
    pen_take_right(pen, 1);
}

static void put_frozen(struct pen *pen, const struct readings *readings)
{
    if (readings->choices.values[CHOICE_FROZEN])
        put_right(pen, STYLE_SELECTED, figure_of(" FROZEN "));
}

static struct monitor_figure name_period(const struct readings *readings)
{
    enum period period = readings->choices.values[CHOICE_PERIOD];
    if (period == PERIOD_RECENT)
        return figure_of("last %s", figure_seconds(readings->view->profiled_seconds).text);
    if (period == PERIOD_RUN)
        return figure_of("whole run");
    return figure_of("%s reply", readings->state.running ? "this" : "last");
}

static void draw_tabs(struct pen pen, const struct readings *readings)
{
    enum view count = choices_view_count(&readings->choices);
    int width = PERIOD_WIDTH;
    for (enum view view = 0; view < count; view++)
        width += (int)strlen(views[view].title) + 2;
    bool all = pen_room(&pen) >= width && !readings_are_remote(readings);
    for (enum view view = 0; view < count; view++) {
        if (view == view_of(readings))
            pen_print(&pen, STYLE_SELECTED, theme_is_unicode() ? " %s " : "[%s]",
                      views[view].title);
        else if (all)
            pen_print(&pen, STYLE_FAINT, " %s ", views[view].title);
    }
    if (!all && !readings_are_remote(readings))
        pen_print(&pen, STYLE_FAINT, " %d/%d", view_of(readings) + 1, count);
    if (readings->state.replies > 0)
        put_right(&pen, STYLE_FAINT, name_period(readings));
}

static void draw_speed(struct pen *pen, const struct readings *readings)
{
    if (has_begun(readings)) {
        tokens_draw_speed(pen, readings, readings->phase);
    } else {
        pen_print(pen, STYLE_STRONG, "IDLE");
        pen_item(pen, STYLE_FAINT, "timings appear with a reply");
    }
}

static void draw_view(struct page *page, const struct readings *readings)
{
    enum view view = view_of(readings);
    if (readings_are_remote(readings)) {
        tokens_draw(page, readings);
        page_note(page,
                  "Kernels are not visible: the model runs on %s. The times include the "
                  "network's.",
                  readings->view->setup.server);
    } else if (readings_summary(readings)->row_count > 0 || view == VIEW_TOKENS) {
        views[view].draw(page, readings);
    } else if (has_begun(readings) && !readings->state.running) {
        page_note(page, "There is no %s in this window.", profile_phase_name(readings->phase));
    }
}

/* A hint that does not fit is left out. */
static void add_hint(struct pen *pen, const char *key, const char *meaning)
{
    if (grapheme_measure(span_of(key)) + 1 + (int)strlen(meaning) > pen_room(pen))
        return;
    pen_print(pen, STYLE_TERM, "%s", key);
    pen_print(pen, STYLE_FAINT, " %s  ", meaning);
}

static bool applies(enum choice choice, const struct readings *readings)
{
    bool for_kernels = choice == CHOICE_ORDER || choice == CHOICE_TREE;
    return for_kernels ? view_of(readings) == VIEW_KERNELS
                       : choice != CHOICE_VIEW || !readings_are_remote(readings);
}

static void draw_hints(struct pen pen, const struct readings *readings, enum monitor_form form)
{
    if (form == FORM_ALONE)
        add_hint(&pen, "q", "quit");
    else
        add_hint(&pen, "F3", form == FORM_FULL ? "shrink" : "enlarge");
    for (enum choice choice = 0; choice < CHOICE_COUNT; choice++) {
        const struct choice_kind *kind = &choice_kinds[choice];
        const char letter[] = {kind->letter, '\0'};
        if (applies(choice, readings))
            add_hint(&pen, form == FORM_ALONE ? letter : kind->help.term, kind->label);
        if (choice == CHOICE_VIEW && view_of(readings) == VIEW_THREADS && form != FORM_PANEL)
            add_hint(&pen,
                     form == FORM_ALONE   ? "[ ]"
                     : theme_is_unicode() ? "Shift-←→"
                                          : "Shift-<>",
                     "layer");
    }
}

/* Draws the view, a second time if it was scrolled too far. Returns the number of lines below the
 * area. */
static int draw_scrolled(struct area area, const struct readings *readings, struct scroll *scroll)
{
    struct page page = {.area = area, .scrolled = scroll->top};
    draw_view(&page, readings);
    int most = int_max(page.lines - area.height, 0);
    *scroll = (struct scroll){int_min(scroll->top, most), area.height};
    if (scroll->top == page.scrolled)
        return most - scroll->top;
    area_clear(area);
    return draw_scrolled(area, readings, scroll);
}

/* The requests get up to half of the area. Every slot has its row even while it is free, so that
 * the view below stays in place. */
static void draw_requests(struct area *area, const struct readings *readings,
                          enum monitor_form form)
{
    enum view view = view_of(readings);
    if (readings->requests.slots == 0 || (view != VIEW_OVERVIEW && view != VIEW_KERNELS))
        return;
    int rows = form == FORM_PANEL ? 1 : (int)readings->requests.slots + 2;
    int height = int_min(rows, area->height / 2 - 1);
    if (height > 0)
        requests_draw(&(struct page){.area = area_take_top(area, height + 1)}, readings, height);
}

/* Tabs, the speed, the view and the key hints. Clamps `scroll` to the view. */
static void draw_panel(struct area area, const struct readings *readings, enum monitor_form form,
                       struct scroll *scroll)
{
    bool roomy = area.height >= GAP_MIN_HEIGHT;
    struct pen hints = pen_at(area_take_bottom(&area, area.height >= HINTS_MIN_HEIGHT), 0);
    draw_tabs(pen_at(area_take_top(&area, 1 + roomy), 0), readings);
    struct pen pen = pen_at(area_take_top(&area, 1 + roomy), 0);
    put_frozen(&pen, readings);
    draw_speed(&pen, readings);
    draw_requests(&area, readings, form);

    int below = draw_scrolled(area, readings, scroll);
    if (below > 0 && form == FORM_PANEL)
        put_right(&hints, STYLE_NOTICE, figure_of("%d more", below));
    else if (below > 0 || scroll->top > 0)
        put_right(&hints, STYLE_NOTICE,
                  below > 0 ? figure_of("PgDn +%d", below) : figure_of("PgUp"));
    draw_hints(hints, readings, form);
}

static void draw_shares(struct pen pen, const struct phase_summary *summary)
{
    threads_draw_average(&pen, summary);
    for (const struct kernel_row *row = summary->rows; row->op != OP_COUNT; row++)
        pen_item(&pen, STYLE_TERM, "%s %s", row->name, figure_percent(row->share).text);
}

/* Up to three rows, with no room for a view. */
static void draw_strip(struct area area, const struct readings *readings)
{
    const struct token_summary *tokens = &readings->view->tokens;
    const struct phase_summary *summary = readings_summary(readings);
    struct pen pen = pen_at(area, 0);
    put_frozen(&pen, readings);
    if (readings->choices.values[CHOICE_PERIOD] != PERIOD_REPLY)
        put_right(&pen, STYLE_FAINT, name_period(readings));
    struct pen latencies = pen_take_right(&pen, int_max(pen_room(&pen) - SPEED_WIDTH, 0));
    draw_speed(&pen, readings);
    chart_draw_sparkline(&latencies, tokens);

    pen = pen_at(area, 1);
    if (summary->row_count > 0)
        draw_shares(pen, summary);
    else if (tokens->first_token_seconds > 0)
        pen_print(&pen, STYLE_TEXT, "first token %s",
                  figure_seconds(tokens->first_token_seconds).text);

    pen = pen_at(area, 2);
    if (area.width >= STRIP_HINTS_MIN_WIDTH) {
        struct pen hints = pen_take_right(&pen, sizeof "F3 enlarge  F4 view");
        pen_skip(&hints, 1);
        add_hint(&hints, "F3", "enlarge");
        if (applies(CHOICE_VIEW, readings))
            add_hint(&hints, "F4", "view");
    }
    if (summary->row_count > 0 || readings_are_remote(readings))
        advice_draw_title(&pen, readings);
    const char *flag =
        readings->advice_count ? strcasestr(readings->advice[0].remedy, "try -") : NULL;
    if (flag)
        pen_item(&pen, STYLE_TERM, "%.*s", (int)strcspn(flag, ",;:."), flag);
}

struct monitor *monitor_create(const struct profile *profile)
{
    struct monitor *monitor = calloc(1, sizeof *monitor);
    if (!monitor || !monitor_follow(monitor, profile)) {
        free(monitor);
        return NULL;
    }
    monitor->choices.mode = MONITOR_ON;
    return monitor;
}

void monitor_destroy(struct monitor *monitor)
{
    if (monitor)
        readings_destroy(monitor->readings);
    free(monitor);
}

bool monitor_follow(struct monitor *monitor, const struct profile *profile)
{
    struct readings *readings = readings_create(profile);
    if (!readings)
        return false;
    readings_destroy(monitor->readings);
    monitor->readings = readings;
    monitor->choices.values[CHOICE_FROZEN] = false;
    monitor->choices.layers = readings->view->setup.layers;
    monitor->choices.has_experts = readings->view->setup.experts > 0;
    monitor->choices.zoom = 0;
    monitor->analyzed = false;
    return true;
}

void monitor_end(struct monitor *monitor)
{
    monitor->readings->ended = true;
}

static bool is_sampling(const struct monitor *monitor)
{
    return monitor->choices.mode != MONITOR_OFF && !monitor->choices.values[CHOICE_FROZEN];
}

bool monitor_refresh(struct monitor *monitor, bool busy, double now)
{
    bool sampled = is_sampling(monitor) && readings_refresh(monitor->readings, busy, now);
    monitor->analyzed &= !sampled;
    return sampled;
}

double monitor_deadline(const struct monitor *monitor)
{
    return is_sampling(monitor) ? readings_deadline(monitor->readings) : INFINITY;
}

enum monitor_mode monitor_mode(const struct monitor *monitor)
{
    return monitor->choices.mode;
}

void monitor_draw(struct monitor *monitor, struct area area, enum monitor_form form)
{
    if (area.height <= 0 || area.width <= 0)
        return;
    if (!monitor->analyzed)
        readings_analyze(monitor->readings, &monitor->choices);
    monitor->analyzed = true;
    if (form == FORM_STRIP || form == FORM_PANEL) {
        monitor->folded = form == FORM_STRIP;
        monitor->scroll.top = 0;
    }
    area_clear(area);
    if (form == FORM_STRIP)
        draw_strip(area, monitor->readings);
    else
        draw_panel(area, monitor->readings, form, &monitor->scroll);
}

static void follow_choices(struct monitor *monitor)
{
    const int *shown = monitor->readings->choices.values;
    const int *chosen = monitor->choices.values;
    if (chosen[CHOICE_VIEW] != shown[CHOICE_VIEW] || chosen[CHOICE_TREE] != shown[CHOICE_TREE])
        monitor->scroll.top = 0;
    if (monitor->folded && monitor->choices.view_chosen)
        monitor->choices.mode = MONITOR_FULL;
    monitor->choices.view_chosen = false;
    monitor->analyzed = false;
}

static bool scroll_by_key(struct scroll *scroll, struct key key)
{
    int rows = key_scroll_rows(key, scroll->height - 1);
    scroll->top = int_min(int_max(scroll->top + rows, 0), SCROLL_ALL);
    return rows != 0;
}

/* Steps through the layers and the output, wrapping around. */
static bool zoom_by_key(struct monitor *monitor, struct key key)
{
    struct choices *choices = &monitor->choices;
    if (choices->values[CHOICE_VIEW] != VIEW_THREADS ||
        (key.kind != PRESS_BRANCH_LEFT && key.kind != PRESS_BRANCH_RIGHT))
        return false;
    size_t step = key.kind == PRESS_BRANCH_RIGHT ? 1 : choices->layers;
    choices->zoom =
        (readings_zoomed_layer(monitor->readings, choices) + step) % (choices->layers + 1) + 1;
    monitor->analyzed = false;
    return true;
}

static bool move_by_key(struct monitor *monitor, struct key key)
{
    return zoom_by_key(monitor, key) || scroll_by_key(&monitor->scroll, key);
}

bool monitor_press(struct monitor *monitor, struct key key)
{
    if (!choices_press(&monitor->choices, key))
        return monitor->choices.mode == MONITOR_FULL && move_by_key(monitor, key);
    follow_choices(monitor);
    return true;
}

bool monitor_press_alone(struct monitor *monitor, struct key key)
{
    key.kind = choices_standalone_kind(key);
    if (key.kind == PRESS_MONITOR ||
        !(choices_press(&monitor->choices, key) || choices_press_letter(&monitor->choices, key)))
        return move_by_key(monitor, key);
    follow_choices(monitor);
    return true;
}

bool monitor_command(struct monitor *monitor, const char *text, struct error *error)
{
    if (!choices_command(&monitor->choices, text, error))
        return false;
    follow_choices(monitor);
    return true;
}
