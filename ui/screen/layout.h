/* Where each pane goes. As the terminal shrinks the monitor folds to a strip, and then the panes
 * are hidden one by one, until only the input line is left. */
#pragma once

#include "ui/display.h"
#include "ui/draw/pen.h"

struct screen_layout {
    struct area title, transcript;
    struct area divider, panel;    /* the monitor beside the transcript, or in its place */
    struct area strip_rule, strip; /* the monitor below the transcript */
    struct area rule, input_line, status;
};

/* The cells that a row of the input line has on a screen. */
int layout_input_width(struct area screen);

struct screen_layout layout_plan(struct area screen, enum monitor_mode monitor, size_t input_rows);

/* The transcript from edge to edge, and nothing beside it. */
struct screen_layout layout_plan_bare(struct area screen, size_t input_rows);
