/* What surrounds a view: tabs, the speed, and hints for the keys. And the strip, which has no room
 * for a view. */
#pragma once

#include "ui/monitor/monitor.h"
#include "ui/monitor/readings.h"

struct scroll {
    int top;    /* the view's first line in sight */
    int height; /* the lines in sight */
};

/* Brings `scroll` within the view. */
void frame_draw(struct area area, const struct readings *readings, enum monitor_form form,
                struct scroll *scroll);

void frame_draw_strip(struct area area, const struct readings *readings);
