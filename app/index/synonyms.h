/* English words that mean much the same in software and its documentation. */
#pragma once

#include "engine/base/common.h"

/* The first group that holds the word or a plain inflection of it, with a space after each of its
 * words; null if there is none. */
const char *synonyms_of(struct span word);
