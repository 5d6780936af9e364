/* Tab, in a command: its name, the words that the controller offers, and paths. */
#pragma once

#include "ui/display.h"

/* The word at `index`, or null past the last. */
typedef const char *word_lister(size_t index);

/* Gives readline its hooks. With `keep_matches` it lists nothing itself. */
void completion_open(const struct display_setup *setup, word_lister *monitor_words,
                     bool keep_matches);
void completion_close(void);

/* What the last Tab could not choose between, on one line, until it is forgotten. */
const char *completion_matches_text(void);
void completion_forget_matches(void);
