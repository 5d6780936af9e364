/* How near a mistyped word is to a name, for "did you mean". */
#pragma once

#include "engine/base/common.h"

/* The edit distance, with transpositions, ignoring the case of `typed`. A prefix of the name
 * counts as one edit. `name` is in lower case; only the first 16 bytes of each are compared. */
size_t spelling_distance(struct span typed, const char *name);
