/* Tokens a second, and the latency of each token. */
#pragma once

#include "ui/monitor/readings.h"
#include "ui/screen/pen.h"

/* "DECODE 41.2 tok/s · 24.3 ms/tok · p99 31.0", as far as it fits. */
void speed_pane_draw_headline(struct pen *pen, const struct readings *readings,
                              enum profile_phase phase);

/* A sparkline of the latest tokens, from zero to the slowest that it shows. */
void speed_pane_draw_latencies(struct pen *pen, const struct readings *readings);

/* How many decimals give a figure three digits. */
static inline int decimals_for(double value)
{
    return (value < 99.95) + (value < 9.995);
}
