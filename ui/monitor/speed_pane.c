#include "ui/monitor/speed_pane.h"

#include <math.h>

enum {
    LABEL_MIN_ROOM = 24
};

void speed_pane_draw_headline(struct pen *pen, const struct readings *readings,
                              enum profile_phase phase)
{
    const struct phase_summary *summary = &readings->summaries[phase];
    bool running = readings->status.activity != ACTIVITY_IDLE && phase == readings->phase;
    bool decode = phase == PHASE_DECODE;
    pen_print(pen, running ? STYLE_MODEL : STYLE_STRONG, decode ? "DECODE" : "PREFILL");

    double rate = decode ? 1 / readings->token_seconds : readings->prefill_rate;
    if (rate <= 0)
        return;
    pen_print(pen, STYLE_STRONG, " %.*f tok/s", rate < 99.95, rate);
    if (decode) {
        double p99 = readings->latency_p99 * 1e3;
        pen_item(pen, STYLE_TEXT, "%.*f ms/tok", decimals_for(1e3 / rate), 1e3 / rate);
        pen_item(pen, STYLE_TEXT, "p99 %.*f", int_min(decimals_for(p99), 1), p99);
    } else {
        pen_item(pen, STYLE_TEXT, "%.0f tok", rate * summary->seconds);
        pen_item(pen, STYLE_TEXT, "%.*f s", decimals_for(summary->seconds), summary->seconds);
    }
}

void speed_pane_draw_latencies(struct pen *pen, const struct readings *readings)
{
    const struct series *latencies = &readings->latencies;
    if (series_size(latencies) > 0 && pen_room(pen) >= LABEL_MIN_ROOM)
        pen_print(pen, STYLE_FAINT, "latency ");
    size_t count = size_min(series_size(latencies), (size_t)pen_room(pen));
    double slowest = 0;
    for (size_t age = 0; age < count; age++)
        slowest = fmax(slowest, series_at(latencies, age));
    for (size_t age = count; age-- > 0;)
        pen_level(pen, STYLE_LATENCY, series_at(latencies, age) / slowest);
}
