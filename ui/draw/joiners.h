/* Words that hold U+200D, the zero-width joiner. Terminals disagree on how much narrower it makes a
 * word, which would move the rest of the row. So ncurses draws the word without it, and the whole
 * word is then printed over those cells. */
#pragma once

#include "ui/text/wrap.h"

/* Draws a grapheme in ncurses' current attributes, and remembers it if it is in such a word. */
void joiners_draw(int row, int column, const struct grapheme *grapheme);

/* ncurses' refresh, followed by the words drawn since the last call. */
void joiners_refresh(void);
