/* Opens files under one folder, and never outside it.
 *
 * The kernel is only ever asked for one name in a folder that is already open, and never follows a
 * link or "..": those are resolved here. So no change to the tree, however it is timed, leads out,
 * and nothing needs openat2, which old kernels and some containers lack. */
#pragma once

#include "engine/base/buffer.h"

/* Zeroed, it is closed. */
struct root {
    char *path; /* absolute, with no link in it */
    int descriptor;
};

bool root_open(struct root *root, const char *folder, struct error *error);
void root_close(struct root *root);

/* A regular file or a folder, open for reading. */
struct root_file {
    int descriptor;
    bool is_folder;
    size_t size;
};

/* `path` is relative to the root, or absolute and within it. Links are followed while they stay
 * inside. Appends the file's own path to `resolved`, which stays empty for the root. */
bool root_resolve(const struct root *root, const char *path, struct root_file *file,
                  struct buffer *resolved, struct error *error);

/* Opens an entry of an open folder, unless it is a link or a special file. */
bool root_open_entry(int folder, const char *name, struct root_file *file, struct error *error);
