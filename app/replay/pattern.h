/* The patterns of /expect: PCRE2, over UTF-8, with Unicode character properties. */
#pragma once

#include "engine/base/error.h"

/* Both texts are UTF-8. Fails on a malformed pattern, or at PCRE2's backtracking limit. */
bool pattern_search(const char *pattern, const char *text, bool *found, struct error *error);
