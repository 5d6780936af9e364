#include "ui/screen/layout.h"

enum {
    PANEL_MIN_COLUMNS = 100,
    PANEL_MIN_ROWS = 12,
    PANEL_MIN_WIDTH = 48,
    PANEL_MAX_WIDTH = 80,
    STRIP_MIN_ROWS = 10,
    TALL_STRIP_MIN_ROWS = 18,
    TALL_STRIP_HEIGHT = 3,
    TITLE_MIN_ROWS = 8,
    RULE_MIN_ROWS = 5,
    STATUS_MIN_ROWS = 3,
    MARGIN_MIN_COLUMNS = 20,
};

static struct area with_margins(struct area area)
{
    int margin = area.width >= MARGIN_MIN_COLUMNS;
    return (struct area){area.top, area.left + margin, area.height, area.width - 2 * margin};
}

int layout_input_width(struct area screen)
{
    return with_margins(screen).width;
}

static struct area take_right(struct area *area, int width)
{
    area->width -= width;
    return (struct area){area->top, area->left + area->width, area->height, width};
}

/* Takes the monitor's place out of `body`. */
static void place_monitor(struct screen_layout *layout, struct area screen, struct area *body)
{
    if (screen.width >= PANEL_MIN_COLUMNS && screen.height >= PANEL_MIN_ROWS) {
        int width = int_min(int_max(screen.width * 2 / 5, PANEL_MIN_WIDTH), PANEL_MAX_WIDTH);
        layout->panel = with_margins(take_right(body, width));
        layout->divider = take_right(body, 1);
    } else if (screen.height >= STRIP_MIN_ROWS) {
        int height = screen.height >= TALL_STRIP_MIN_ROWS ? TALL_STRIP_HEIGHT : 1;
        layout->strip = with_margins(area_take_bottom(body, height));
        layout->strip_rule = area_take_bottom(body, 1);
    }
}

struct screen_layout layout_plan(struct area screen, enum monitor_mode monitor, size_t input_rows)
{
    struct screen_layout layout = {0};
    struct area body = screen;
    int input_height = (int)size_min(input_rows, (size_t)int_max(screen.height / 3, 1));
    layout.status = with_margins(area_take_bottom(&body, screen.height >= STATUS_MIN_ROWS));
    layout.input_line = with_margins(area_take_bottom(&body, input_height));
    layout.rule = area_take_bottom(&body, screen.height >= RULE_MIN_ROWS);
    if (monitor == MONITOR_FULL) {
        layout.panel = with_margins(body);
        return layout;
    }
    if (monitor == MONITOR_ON)
        place_monitor(&layout, screen, &body);
    layout.title = with_margins(area_take_top(&body, screen.height >= TITLE_MIN_ROWS));
    layout.transcript = with_margins(body);
    return layout;
}

struct screen_layout layout_plan_bare(struct area screen, size_t input_rows)
{
    struct screen_layout layout = layout_plan(screen, MONITOR_OFF, input_rows);
    layout.transcript = (struct area){screen.top, screen.left,
                                      layout.title.height + layout.transcript.height, screen.width};
    layout.title = (struct area){0};
    return layout;
}
