/* When and what the full screen draws. It shares the cores with the kernels, so it draws only after
 * a change, and a reply's text at a limited rate. */
#pragma once

#include "ui/screen/screen_state.h"

/* Both schedule a frame. The first lays out and draws every pane, as after a key; the second is for
 * a change that may wait a little, such as a reply's text. */
void screen_request_layout(struct screen *screen);
void screen_request_frame(struct screen *screen);

struct display_wait screen_draw(struct display *display);
