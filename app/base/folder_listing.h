/* The sorted entries of one open folder, for code that walks a tree in a fixed order. */
#pragma once

#include <dirent.h>
#include <stddef.h>

#include "engine/base/error.h"

enum { FOLDER_DEPTH_MAX = 64 /* for every walk */ };

struct folder_entry {
    char *name;
    unsigned char type; /* as readdir gives it: DT_DIR, DT_REG or another */
};

struct folder_listing {
    struct folder_entry *entries; /* in strcmp order, without "." and ".." */
    size_t count, capacity;
};

/* Fills a zeroed listing, which must be freed even if this fails. */
bool folder_listing_read(struct folder_listing *listing, int folder, struct error *error);
void folder_listing_free(struct folder_listing *listing);
