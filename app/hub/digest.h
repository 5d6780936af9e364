/* The hashes by which the Hub names files, in hexadecimal. */
#pragma once

#include "app/hub/listing.h"
#include "engine/base/progress.h"

struct digest {
    char text[SHA256_DIGITS + 1];
};

bool digest_of_text(struct span text, struct digest *digest, struct error *error);

/* With SHA256_DIGITS, the SHA-256 of the file's bytes; with SHA1_DIGITS, git's name for them. */
bool digest_of_file(const char *path, size_t digits, const struct progress *progress,
                    struct digest *digest, struct error *error);
