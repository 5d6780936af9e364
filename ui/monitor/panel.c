#include "ui/monitor/panel.h"

#include "ui/monitor/kernel_pane.h"
#include "ui/monitor/speed_pane.h"
#include "ui/monitor/thread_pane.h"

enum {
    SPEED_HEIGHT = 2,
    KERNELS_MIN_HEIGHT = 5,
    ROOMY_MIN_HEIGHT = 20,
    /* The threads stay where they are whichever kernels have run. */
    KERNELS_HEIGHT = 1 + PROFILE_ROW_MAX,
    HEADLINE_WIDTH = 45,
    HINT_WIDTH = 11,
    HINT_MIN_COLUMNS = 60,
};

static bool has_begun(const struct readings *readings)
{
    return readings->status.activity != ACTIVITY_IDLE ||
           readings->summaries[readings->phase].row_count > 0;
}

static void draw_headline(struct pen *pen, const struct readings *readings)
{
    if (has_begun(readings)) {
        speed_pane_draw_headline(pen, readings, readings->phase);
    } else {
        pen_print(pen, STYLE_STRONG, "IDLE");
        pen_item(pen, STYLE_FAINT, "timings appear with a reply");
    }
}

/* Once decoding has begun, the prefill gets whatever room is left. */
static void draw_finished_prefill(struct area area, const struct readings *readings)
{
    struct pen pen = pen_at(area_take_top(&area, 1), 0);
    speed_pane_draw_headline(&pen, readings, PHASE_PREFILL);
    if (area.height >= KERNELS_MIN_HEIGHT)
        kernel_pane_draw(area, readings, PHASE_PREFILL);
}

void panel_draw(struct area area, const struct readings *readings)
{
    area_clear(area);
    int gap = area.height >= ROOMY_MIN_HEIGHT;
    struct area speed = area_take_top(&area, SPEED_HEIGHT);
    struct pen pen = pen_at(speed, 0);
    draw_headline(&pen, readings);
    pen = pen_at(speed, 1);
    speed_pane_draw_latencies(&pen, readings);
    area_take_top(&area, gap);

    int for_threads = gap + thread_pane_least_height(readings, area.width);
    int for_prefill = 2 * gap;
    int for_kernels = int_max(area.height - for_threads - for_prefill, KERNELS_MIN_HEIGHT);
    kernel_pane_draw(area_take_top(&area, int_min(for_kernels, KERNELS_HEIGHT)), readings,
                     readings->phase);
    area_take_top(&area, gap);
    thread_pane_draw(area_take_top(&area, 1 + (int)readings->thread_count), readings);
    area_take_top(&area, gap);
    if (readings->phase == PHASE_DECODE)
        draw_finished_prefill(area, readings);
}

void panel_draw_strip(struct area area, const struct readings *readings)
{
    area_clear(area);
    struct pen pen = pen_at(area, 0);
    struct pen latencies = pen_take_right(&pen, int_max(area.width - HEADLINE_WIDTH, 0));
    draw_headline(&pen, readings);
    speed_pane_draw_latencies(&latencies, readings);

    pen = pen_at(area, 1);
    kernel_pane_draw_line(&pen, &readings->summaries[readings->phase]);
    pen = pen_at(area, 2);
    struct pen hint = pen_take_right(&pen, area.width >= HINT_MIN_COLUMNS ? HINT_WIDTH : 0);
    pen_print(&hint, STYLE_TERM, " F3");
    pen_print(&hint, STYLE_FAINT, " enlarge");
    thread_pane_draw_line(&pen, readings);
}
