/* The folder of KV caches, one file for each recent chat. The engine reads and writes the files.
 * They only save time, so nothing here is an error. */
#pragma once

#include "app/base/paths.h"

/* Makes the folder too. False if there can be no such file. */
bool saved_cache_name(int64_t chat, struct path *path);

void saved_cache_delete(int64_t chat);

/* Deletes the files that were written longest ago, until the rest fit in `limit` bytes. */
void saved_caches_trim(uint64_t limit);
