#include "ui/monitor/kernel_pane.h"

#include <math.h>

#include "ui/monitor/speed_pane.h"

enum {
    RATE_WIDTH = 6,
    RATE_MIN_COLUMNS = 32,
    OVERHEAD_ROWS = 2, /* "wait" and "other" end every summary */
};

/* Decoding is bound by memory and a prefill by arithmetic, so each has its own rate. */
struct scales {
    bool decode;
    double whole;   /* the seconds that the rows share: a token's, or the prefill's */
    double longest; /* the seconds of a full bar */
};

static struct pen take_rate_column(struct pen *pen)
{
    return pen_take_right(pen, pen_room(pen) >= RATE_MIN_COLUMNS ? RATE_WIDTH : 0);
}

static void draw_row(struct pen pen, struct kernel_row row, struct scales scales, bool overhead)
{
    struct pen rate_pen = take_rate_column(&pen);
    double time = row.share * scales.whole * 1e3;
    pen_print(&pen, overhead ? STYLE_FAINT : STYLE_TEXT, "%-11s %6.*f %4.0f%% ", row.name,
              decimals_for(time), time, row.share * 100);
    pen_bar(&pen, overhead ? STYLE_WAIT : STYLE_TERM, row.seconds / scales.longest, pen_room(&pen));

    double amount = (double)(scales.decode ? row.bytes : row.operations);
    if (amount > 0 && row.seconds > 0) {
        double rate = amount / row.seconds * 1e-9;
        pen_print(&rate_pen, STYLE_TEXT, "%*.*f", RATE_WIDTH, rate < 99.95, rate);
    }
}

static struct kernel_row add_up(const struct kernel_row *rows, int count)
{
    struct kernel_row sum = {.name = "the rest"};
    for (int i = 0; i < count; i++) {
        sum.seconds += rows[i].seconds;
        sum.share += rows[i].share;
    }
    return sum;
}

void kernel_pane_draw(struct area area, const struct readings *readings, enum profile_phase phase)
{
    const struct phase_summary *summary = &readings->summaries[phase];
    int count = (int)summary->row_count;
    struct scales scales = {.decode = phase == PHASE_DECODE};
    scales.whole = scales.decode ? readings->token_seconds : summary->seconds;
    for (int i = 0; i < count; i++)
        scales.longest = fmax(scales.longest, summary->rows[i].seconds);

    struct pen pen = pen_at(area_take_top(&area, 1), 0);
    struct pen rate_pen = take_rate_column(&pen);
    pen_print(&pen, STYLE_FAINT, "%-11s %6s share", "kernel", scales.decode ? "ms/tok" : "ms");
    pen_print(&rate_pen, STYLE_FAINT, "%*s", RATE_WIDTH, scales.decode ? "GB/s" : "Gop/s");

    int kernels = int_max(count - OVERHEAD_ROWS, 0);
    int shown = count <= area.height ? kernels : int_max(area.height - OVERHEAD_ROWS - 1, 0);
    int line = 0;
    for (; line < shown; line++)
        draw_row(pen_at(area, line), summary->rows[line], scales, false);
    if (shown < kernels)
        draw_row(pen_at(area, line++), add_up(summary->rows + shown, kernels - shown), scales,
                 false);
    for (int i = kernels; i < count; i++)
        draw_row(pen_at(area, line++), summary->rows[i], scales, true);
}

void kernel_pane_draw_line(struct pen *pen, const struct phase_summary *summary)
{
    for (size_t i = 0; i + OVERHEAD_ROWS < summary->row_count; i++) {
        const struct kernel_row *row = &summary->rows[i];
        if (i == 0)
            pen_print(pen, STYLE_TERM, "%s %.0f%%", row->name, row->share * 100);
        else
            pen_item(pen, STYLE_TERM, "%s %.0f%%", row->name, row->share * 100);
    }
}
