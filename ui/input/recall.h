/* Readline's history, with the origins of each line's bytes. */
#pragma once

/* Does not repeat the latest line, but gives it these origins. */
void recall_add(const char *line, const char *origins);

/* Those of the current entry if it is this line, and else of the latest that is. Null if none is.
 */
const char *recall_origins(const char *line);
