/* The monitor: the speed, kernel and thread panes, arranged for the room that there is. */
#pragma once

#include "ui/monitor/readings.h"
#include "ui/screen/pen.h"

void panel_draw(struct area area, const struct readings *readings);

/* The same in up to three rows. */
void panel_draw_strip(struct area area, const struct readings *readings);
