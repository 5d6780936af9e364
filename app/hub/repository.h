/* A repository on the Hugging Face Hub: its name, its list of files, and their hashes. */
#pragma once

#include "app/hub/digest.h"

enum { HUB_PART_MAX = 96 };

struct hub_name {
    char owner[HUB_PART_MAX + 1];
    char repo[HUB_PART_MAX + 1];
    char quant[HUB_PART_MAX + 1]; /* empty unless given */
};

/* Parses OWNER/REPO[:QUANT]. The owner and the repository are safe in a URL and in
 * a file name; `quant` may be the path of a GGUF file, and is only for comparing. */
bool hub_name_parse(const char *text, struct hub_name *name);

struct hub_file {
    char *path; /* relative, and always inside its folder */
    uint64_t size;
    char hash[SHA256_DIGITS + 1]; /* SHA-256, or git's SHA-1; empty if it is not known */
    bool selected;
};

/* Zeroed, it is empty. */
struct hub_listing {
    struct hub_file *files;
    size_t count, capacity;
};

/* Skips a file whose path is unsafe, and drops a malformed hash. */
bool listing_add(struct hub_listing *listing, const char *path, uint64_t size, const char *hash,
                 struct error *error);

/* Adds the files in one page of the Hub's answer to a tree request. */
bool listing_add_page(struct hub_listing *listing, struct span json, struct error *error);

/* Adds the files under a folder. A missing folder has none. */
bool listing_add_folder(struct hub_listing *listing, const char *folder, struct error *error);

void listing_free(struct hub_listing *listing);
