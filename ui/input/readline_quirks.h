/* Workarounds for faults in readline 8.2, and for state that its callback interface leaves to the
 * caller. Only editor.c uses them. */
#pragma once

#include "engine/base/common.h"

bool readline_is_searching(void);

/* Reads the terminal's size, but keeps a minimum width: readline can divide by zero when it draws
 * on a very narrow terminal. */
void readline_measure_terminal(void);

/* Ends a search or a half-typed command. */
void readline_end_command(void);

/* Call before readline gets a key. True if the key will move through the history. */
bool readline_prepare_for_key(struct span key);

/* Call after each key. Vi's "." can leave the cursor or the line's end outside the text, where
 * readline would later search for ever. */
void readline_repair_line(void);
