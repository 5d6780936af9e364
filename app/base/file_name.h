/* Matches the last part of a path against shell patterns. */
#pragma once

#include <stdbool.h>

/* `patterns` are separated by spaces, as in "*.yaml *.yml". Case does not matter. */
bool file_name_matches(const char *path, const char *patterns);
