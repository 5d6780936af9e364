/* Draws the chat's panes: the transcript and the input line. */
#pragma once

#include "ui/draw/pen.h"
#include "ui/input/editor.h"
#include "ui/text/wrap.h"
#include "ui/transcript.h"

/* What is shown on top of the text. An entry or a row may be TRANSCRIPT_NONE. */
struct transcript_highlights {
    size_t running;           /* the entry that ends in a caret */
    size_t selected;          /* the entry whose label is highlighted */
    size_t truncated_entries; /* the model no longer sees the entries before this one */
    struct span pattern;
    size_t found_row; /* the row of the current match */
};

/* The transcript has just been laid out for this area. */
void transcript_pane_draw(const struct transcript *transcript, struct area area,
                          const struct transcript_highlights *highlights);

/* The input line, wrapped, with a window that follows the cursor. */
struct input_pane {
    int prompt_width, text_width;
    size_t rows;
    struct wrapped_place cursor;
    size_t first_row;
    size_t first_offset; /* where that row starts; SIZE_MAX until it is needed */
};

/* Call after each change to the input line or the width. Drawing then costs little, however long
 * the input line is. */
void input_pane_measure(struct input_pane *pane, struct input_line input_line, int width);

/* Returns where the cursor belongs. */
struct pen input_pane_draw(struct input_pane *pane, struct input_line input_line, struct area area);
