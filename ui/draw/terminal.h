/* Starts and stops ncurses. It only draws: keys are read by ui/input, and signals by the caller. */
#pragma once

#include "ui/draw/pen.h"

bool terminal_open(bool unicode, struct error *error);
void terminal_close(void);

/* Around a suspension. Entering twice is harmless, and repaints everything. */
void terminal_leave(void);
void terminal_enter(void);

/* Asks the terminal for its size, and makes the next frame repaint everything. */
void terminal_resize(void);
struct area terminal_area(void);

/* While the wheel is reported, the mouse cannot select text without Shift. */
void terminal_report_wheel(bool wanted);

/* Sends what was drawn, and leaves the cursor at the pen. */
void terminal_show_frame(struct pen cursor);
