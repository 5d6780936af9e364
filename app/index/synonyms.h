/* English words that mean much the same in software and its documentation. */
#pragma once

#include "engine/base/common.h"

enum { SYNONYMS_MAX = 8 };

/* Gives the other words of the first group that holds the word, or one that it is an inflection of.
 * Returns their number. */
size_t synonyms_of(struct span word, struct span synonyms[SYNONYMS_MAX]);
