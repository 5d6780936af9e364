/* The lines that Up and Ctrl-R recall, in readline's list. The controller keeps them between runs.
 */
#pragma once

#include <stdbool.h>

/* A `literal` line was no command, and must be none when it is recalled. */
void editor_remember(const char *line, bool literal);

/* Whether the line that is recalled now is a literal one. */
bool history_recalled_literal(void);
