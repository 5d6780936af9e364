/* Where a phase's time went, kernel by kernel. */
#pragma once

#include "ui/monitor/readings.h"
#include "ui/screen/pen.h"

/* In a short area the smallest kernels are added together, so the shares still make a whole. */
void kernel_pane_draw(struct area area, const struct readings *readings, enum profile_phase phase);

/* The largest shares, in one row. */
void kernel_pane_draw_line(struct pen *pen, const struct phase_summary *summary);
