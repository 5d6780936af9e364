/* Opens files under one folder, and never outside it.
 *
 * The kernel is only ever asked for one name in a folder that is already open, and never follows a
 * link or "..": those are resolved here. So no change to the tree, however it is timed, leads out,
 * and nothing needs openat2, which old kernels and some containers lack. */
#pragma once

#include <dirent.h>

#include "engine/base/buffer.h"

enum {
    ROOT_DEPTH_MAX = 64,
    ROOT_ENTRIES_MAX = 100000, /* in one folder */
};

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

struct folder_entry {
    char *name;
    unsigned char type; /* as readdir gives it: DT_DIR, DT_REG or another */
};

struct folder_listing {
    struct folder_entry *entries; /* sorted by their bytes */
    size_t count, capacity;
};

/* Fills a zeroed listing, which must be freed even if this fails. */
bool folder_listing_read(struct folder_listing *listing, int folder, struct error *error);
void folder_listing_free(struct folder_listing *listing);
