/* Where a phase's time went, kernel by kernel. */
#pragma once

#include "engine/profile/snapshot.h"
#include "ui/screen/pen.h"

/* In a short area the smallest rows are added together, so the shares still make a whole. */
void kernel_pane_draw(struct area area, const struct phase_summary *summary,
                      enum profile_phase phase);

/* The largest shares, in one row. */
void kernel_pane_draw_line(struct pen *pen, const struct phase_summary *summary);
