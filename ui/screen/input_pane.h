/* Shows the line being typed, wrapped, with a window that follows the cursor. */
#pragma once

#include "ui/draw/pen.h"
#include "ui/input/editor.h"
#include "ui/text/wrap.h"

struct input_pane {
    int prompt_width, text_width;
    size_t rows;
    struct wrapped_place cursor;
    size_t first_row;
    size_t first_offset; /* where that row starts; SIZE_MAX until it is needed */
};

/* Call after each change to the draft or the width. Drawing then costs little, however long the
 * draft is. */
void input_pane_measure(struct input_pane *pane, struct input_line input_line, int width);

/* Returns where the cursor belongs. */
struct pen input_pane_draw(struct input_pane *pane, struct input_line input_line, struct area area);
