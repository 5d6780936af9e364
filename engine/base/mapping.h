/* Files mapped into memory. Reading a page that its file has since lost raises SIGBUS, so each
 * mapping is on record for the handler to name. */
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

/* For the handler of a fault at `address`: the file that is mapped there, or null. Once it has
 * found one the process must end, and any other thread that calls it waits for that. */
const char *mapping_blame(const void *address);
