/* Tab completion of a command's name, of its arguments and of paths: after @, and in a !command. */
#pragma once

#include "ui/display.h"

/* The word at `index`, or null past the last. */
typedef const char *word_lister(size_t index);

/* Installs readline's hooks. With `keep_matches`, ambiguous matches are stored, not printed. */
void completion_open(const struct display_setup *setup, word_lister *monitor_words,
                     bool keep_matches);
void completion_close(void);

/* The ambiguous matches of the last Tab, on one line. */
const char *completion_matches_text(void);
void completion_forget_matches(void);
