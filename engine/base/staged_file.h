/* A large file that is written out of sight and put in place whole. Until then it has no name, so
 * even a killed process leaves nothing behind; on a file system that cannot do that, it is
 * PATH.partial-XXXXXXXX. It takes the mode, ACL and, where permitted, owner and group of a file
 * that it replaces. A symbolic link is written through. Errors name the path. */
#pragma once

#include <limits.h>
#include <stddef.h>

#include "engine/base/common.h"
#include "engine/base/error.h"

struct staged_file;

/* The absolute name, free of links, of the file that writing to `path` replaces or creates. Sets
 * errno on failure. */
bool staged_file_target(const char *path, char target[PATH_MAX]);

/* Starts as `size` zero bytes. The space is claimed now, so that a full disk shows at once. */
struct staged_file *staged_file_open(const char *path, size_t size, struct error *error);

/* Any threads may call it at once. */
bool staged_file_write(const struct staged_file *file, size_t offset, const void *bytes,
                       size_t size, struct error *error);

/* Flushes the file to the disk and replaces whatever was at the path. */
bool staged_file_commit(struct staged_file *file, struct error *error);

/* Discards the file unless it was committed. */
void staged_file_close(struct staged_file *file);

/* All of the above, for a file whose bytes are at hand. */
bool staged_file_put(const char *path, struct span bytes, struct error *error);
