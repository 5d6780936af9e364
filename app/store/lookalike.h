/* Finds the lines of a script that look like a check or a blank line, but whose bytes are something
 * else. The text is UTF-8. */
#pragma once

#include "engine/base/common.h"

/* Without the blanks and invisible characters of any script at its start. */
struct span lookalike_skip_invisible(struct span text);

/* Without the spaces of any script, zero-width ones too, at either end. */
struct span lookalike_trim_spaces(struct span text);

/* Whether the line reads as /expect or /expect-not: after invisible characters or a Unicode line
 * break, with any kind of slash, in any case or width, or with one typing mistake. */
bool lookalike_is_check(struct span line);
