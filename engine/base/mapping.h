/* Files mapped into memory. Reading past the end of a file that has been truncated raises SIGBUS,
 * so each mapping is registered for the handler to name. */
#pragma once

#include <stddef.h>

#include "engine/base/error.h"

struct mapping {
    const unsigned char *data; /* null for an empty file */
    size_t size;
    struct mapping_record *record;
};

/* Maps a regular file read-only, sharing its pages with other processes. Errors name the file. */
bool mapping_open(const char *path, struct mapping *mapping, struct error *error);
void mapping_close(struct mapping *mapping);

/* False if reading this mapped byte would wait for the disk. Linux tells only those who own the
 * file or may write it, and answers true to others. */
bool mapping_is_cached(const void *address);

/* For the SIGBUS handler: the path of the file mapped at `address`, or null. After a match the lock
 * stays held, so the process must exit; other callers block until it does. */
const char *mapping_path_at(const void *address);
