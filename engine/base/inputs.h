/* The files that this process has read, so that no output overwrites one. Thread-safe. */
#pragma once

#include <sys/stat.h>

#include "engine/base/error.h"

/* Remembers the regular file at `path`, whose status is given. */
bool inputs_add(const char *path, const struct stat *status, struct error *error);

/* Whether the file was read, under any name, or is standard input. */
bool inputs_contain(const struct stat *status);

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
