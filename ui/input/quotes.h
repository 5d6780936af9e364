/* Blocks between triple quotes: a whole message, or the argument of a command. */
#pragma once

#include "engine/base/common.h"

#define TRIPLE_QUOTES "\"\"\""

enum quoting {
    QUOTES_NONE,
    QUOTES_OPEN,
    QUOTES_CLOSED,
};

/* The opening quotes of a block in `text`; null if there are none. */
const char *quotes_opening(const char *text);

/* A block closes at quotes that end the text, unless they pair with others on their line, as those
 * of a docstring do. It reads only the first line and the last. */
enum quoting quotes_state(struct span text);

/* Removes the quotes of a closed block, in place, with the newlines next to them. */
void quotes_remove(char *text);
