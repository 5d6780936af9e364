/* The files of a repository, on the Hub or in the cache. */
#pragma once

#include <stdint.h>

#include "engine/base/common.h"
#include "engine/base/error.h"

enum {
    SHA1_DIGITS = 40,
    SHA256_DIGITS = 64,
};

struct hub_file {
    char *path; /* relative, and never leading out of its folder */
    uint64_t size;
    char hash[SHA256_DIGITS + 1]; /* SHA-256, or git's SHA-1; empty if it is not known */
    bool wanted;
};

/* Zeroed, it is empty. */
struct listing {
    struct hub_file *files;
    size_t count, capacity;
};

bool is_hex_digits(const char *text, size_t digits);

/* Leaves out a file whose path is unsafe, and a hash that is not one. */
bool listing_add(struct listing *listing, const char *path, uint64_t size, const char *hash,
                 struct error *error);

/* Adds the files in one page of the Hub's answer to a tree request. */
bool listing_add_page(struct listing *listing, struct span json, struct error *error);

/* Adds the files under a folder. A missing folder has none. */
bool listing_add_folder(struct listing *listing, const char *folder, struct error *error);

void listing_free(struct listing *listing);
