/* The patterns of /expect: PCRE2, over UTF-8, with Unicode's idea of a letter. */
#pragma once

#include "engine/base/error.h"

/* Both texts are UTF-8. Fails if the pattern is malformed, or backtracks without end. */
bool pattern_search(const char *pattern, const char *text, bool *found, struct error *error);

/* Fails if the pattern is malformed. */
bool pattern_check(const char *pattern, struct error *error);
