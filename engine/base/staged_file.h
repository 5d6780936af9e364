/* A large file that is written atomically. Until it is committed it has no name, so even a killed
 * process leaves nothing behind; on a file system without O_TMPFILE, it is PATH.partial-XXXXXXXX.
 * It takes the mode, ACL and, where permitted, owner and group of a file that it replaces. A
 * symbolic link is written through. Errors name the path. */
#pragma once

#include <limits.h>
#include <stddef.h>

#include "engine/base/common.h"
#include "engine/base/error.h"

struct staged_file;

/* The absolute name, free of links, of the file that writing to `path` replaces or creates. Sets
 * errno on failure. */
bool staged_file_target(const char *path, char target[PATH_MAX]);

/* Starts as `size` zero bytes. The space is allocated now, so that a full disk fails early. */
struct staged_file *staged_file_open(const char *path, size_t size, struct error *error);

/* Thread-safe. */
bool staged_file_write(const struct staged_file *file, size_t offset, const void *bytes,
                       size_t size, struct error *error);

/* Flushes the file to the disk and replaces whatever was at the path. */
bool staged_file_commit(struct staged_file *file, struct error *error);

/* Discards the file unless it was committed. */
void staged_file_close(struct staged_file *file);

/* Opens, writes, commits and closes a file whose bytes are in memory. */
bool staged_file_put(const char *path, struct span bytes, struct error *error);
