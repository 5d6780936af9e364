/* Paths of bounded length, the user's XDG folders, and lock files. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "engine/base/env.h"
#include "engine/base/error.h"

struct path {
    char text[PATH_MAX];
};

/* False if the path is too long. */
__attribute__((format(printf, 3, 4))) bool path_format(struct path *path, struct error *error,
                                                       const char *format, ...);

/* `name` among the user's caches, data or settings, as XDG places them. */
bool path_in_user_cache(struct path *path, const char *name, struct error *error);
bool path_in_user_data(struct path *path, const char *name, struct error *error);
bool path_in_user_config(struct path *path, const char *name, struct error *error);

bool path_ends_with(const char *path, const char *ending);

/* Zero if there is no such file. */
uint64_t path_size(const char *path);

/* False if there is no such file. */
bool path_has_size(const char *path, uint64_t size);

/* Appends advice to the error's message. Always false. */
bool path_advise(struct error *error, const char *advice);

/* Creates the folders above a file. */
bool path_make_parents(const char *path, struct error *error);

/* Takes the lock in the file `path`, and says so if it has to wait for another process that is
 * busy with `job`. Returns a descriptor, whose closing releases the lock, or -1. */
int path_lock(const char *path, const char *job, struct error *error);
