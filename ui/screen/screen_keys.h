/* Routes each key to an overlay, the monitor, the transcript or the input line. */
#pragma once

#include "ui/screen/screen_state.h"

struct input screen_press(struct screen *screen, struct key key);
void screen_show_overlay(struct screen *screen, struct overlay *overlay);
void screen_close_overlay(struct screen *screen);
bool screen_inspect(struct screen *screen, size_t entry); /* false if it has no tokens */
void screen_edit_externally(struct screen *screen);
