/* Draws a monitor on a terminal that goes nowhere, and reads the cells back. */
#pragma once

#include "ui/monitor/monitor.h"

/* A group's set-up and teardown. */
int null_screen_open(void **state);
int null_screen_close(void **state);

/* The text lasts until the next call. Fails if anything is drawn outside the area. */
const char *null_screen_draw(struct monitor *monitor, int height, int width,
                             enum monitor_form form);

/* A space in the pattern stands for one or more, and a dot matches a newline too. */
void assert_shows(const char *text, const char *pattern);
