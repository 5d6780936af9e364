/* Files for one test program, in a temporary folder that is removed when the program exits. */
#pragma once

#include <stddef.h>

/* The path of `name` in the folder. It stays valid until the program exits. */
const char *scratch_path(const char *name);

/* Writes a file in the folder and returns its path. */
const char *scratch_write(const char *name, const void *bytes, size_t size);
