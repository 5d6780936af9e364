/* Draws the rows of the transcript that are in view. */
#pragma once

#include "ui/draw/pen.h"
#include "ui/transcript.h"

/* What is shown on top of the text. An entry or a row may be TRANSCRIPT_NONE. */
struct transcript_highlights {
    size_t running;           /* the entry that ends in a caret */
    size_t selected;          /* the entry whose label stands out */
    size_t truncated_entries; /* the model no longer sees the entries before this one */
    struct span pattern;
    size_t found_row; /* in which the pattern stands out most */
};

/* The transcript has just been laid out for this area. */
void transcript_pane_draw(const struct transcript *transcript, struct area area,
                          const struct transcript_highlights *highlights);
