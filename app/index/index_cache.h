/* The files of the indexes, in a private folder of the user's cache. */
#pragma once

#include <jansson.h>

#include "app/base/paths.h"

/* Gives the file for a set of sources, creates it empty if need be, and marks it as used now. */
bool index_cache_reserve(const json_t *sources, struct path *path);

void index_cache_delete(const char *path);

/* Deletes the indexes that have not been used for a month, and then the least recently used, until
 * they are within the limit. The one at `kept` stays. */
void index_cache_trim(const char *kept);
