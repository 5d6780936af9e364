/* The Experts view: how the routers distributed the tokens, layer by layer. */
#include "engine/profile/experts.h"

#include "ui/monitor/views.h"

enum {
    FIGURES_WIDTH = 30,
    CELL_MAX_WIDTH = 4,
};

static const double twice_the_even_share = 2;

static struct expert_load load_of(const struct readings *readings, size_t layer)
{
    return profile_expert_load(readings->window, readings->phase, layer);
}

static void draw_totals(struct page *page, const struct readings *readings)
{
    const struct profile_setup *setup = &readings->view->setup;
    double layers = 0, used = 0, balance = 0, least_balance = INFINITY;
    size_t least_even = 0;
    for (size_t layer = 0; layer < setup->layers; layer++) {
        struct expert_load load = load_of(readings, layer);
        layers += load.used > 0;
        used += (double)load.used;
        balance += load.balance;
        if (load.used > 0 && load.balance < least_balance) {
            least_balance = load.balance;
            least_even = layer;
        }
    }
    struct pen pen = page_line(page);
    pen_print(&pen, STYLE_STRONG, "%s of %zu experts used", figure_number(ratio(used, layers)).text,
              (size_t)setup->experts);
    pen_item(&pen, STYLE_TEXT, "balance %s", figure_percent(ratio(balance, layers)).text);
    pen_item(&pen, STYLE_FAINT, "mean of %.0f layers", layers);
    pen_item(&pen, STYLE_FAINT, "least even: %zu", least_even);
}

/* Several experts may share a cell, or one may have several. */
struct expert_map {
    size_t experts_in_cell;
    int cell_width;
};

static struct expert_map fit_map(size_t experts, int page_width)
{
    size_t room = (size_t)int_max(page_width - FIGURES_WIDTH, 1);
    return (struct expert_map){size_divide_up(experts, room),
                               (int)size_min(size_max(room / experts, 1), CELL_MAX_WIDTH)};
}

static void draw_map(struct pen pen, const struct readings *readings, struct expert_map map,
                     size_t layer, struct expert_load load)
{
    size_t experts = readings->view->setup.experts;
    for (size_t first = 0; first < experts && pen_room(&pen) > 0; first += map.experts_in_cell) {
        uint64_t routes = 0;
        for (size_t expert = first; expert < size_min(first + map.experts_in_cell, experts);
             expert++)
            routes = size_max(
                routes, profile_expert_routes(readings->window, readings->phase, layer, expert));
        bool hot = (double)routes >= twice_the_even_share * load.routes / (double)experts;
        const char *symbol = routes > 0 ? pen_level_symbol((double)routes / load.busiest_routes)
                                        : chart_empty_symbol();
        pen_repeat(&pen,
                   routes == 0 ? STYLE_FAINT
                   : hot       ? STYLE_NOTICE
                               : STYLE_TERM,
                   symbol, int_max(map.cell_width - 1, 1));
        pen_skip(&pen, map.cell_width > 1);
    }
}

static void draw_headings(struct pen pen, struct expert_map map, size_t experts)
{
    pen_print(&pen, STYLE_FAINT, "%-*s", FIGURES_WIDTH, "layer used balance    busiest");
    size_t cells = size_divide_up(experts, map.experts_in_cell),
           stride = map.cell_width > 2 ? 1 : 8;
    for (size_t cell = 0; cell < cells; cell += stride) {
        struct monitor_figure number = figure_of("%zu", cell * map.experts_in_cell);
        if ((int)strlen(number.text) <= pen_room(&pen))
            pen_print(&pen, STYLE_FAINT, "%-*s", (int)stride * map.cell_width, number.text);
    }
}

void experts_draw(struct page *page, const struct readings *readings)
{
    const struct profile_setup *setup = &readings->view->setup;
    if (setup->experts == 0) {
        page_note(page, "This model is not a mixture of experts.");
        return;
    }
    struct expert_map map = fit_map(setup->experts, page->area.width);
    draw_totals(page, readings);
    draw_headings(page_line(page), map, setup->experts);
    for (size_t layer = 0; layer < setup->layers; layer++) {
        struct expert_load load = load_of(readings, layer);
        if (load.used == 0)
            continue;
        struct pen pen = page_line(page);
        if (pen.row == page->area.top) { /* as in a table that is scrolled */
            draw_headings(pen, map, setup->experts);
            continue;
        }
        pen_print(&pen, STYLE_TEXT, "%5zu %4zu %7s %5s %4s ", layer, load.used,
                  figure_percent(load.balance).text, figure_of("#%zu", load.busiest).text,
                  figure_percent(load.busiest_routes / load.routes).text);
        draw_map(pen, readings, map, layer, load);
    }
    struct monitor_figure shared =
        figure_of(" (of %zu neighbours, the busiest)", map.experts_in_cell);
    page_note(page,
              "A bar is an expert's tokens%s, against its layer's busiest. Yellow is twice the "
              "even share or more. Balance is 100%% if all are used alike, and 25%% if only a "
              "quarter are.",
              map.experts_in_cell > 1 ? shared.text : "");
}
