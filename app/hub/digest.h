/* SHA-256 and git's SHA-1, by which the Hub and ollama name files. */
#pragma once

#include "engine/base/common.h"
#include "engine/base/error.h"
#include "engine/base/progress.h"

enum {
    SHA1_DIGITS = 40,
    SHA256_DIGITS = 64,
};

/* Whether the text is exactly this many lowercase hexadecimal digits. */
bool is_hex_digits(const char *text, size_t digits);

/* A hash in hexadecimal. */
struct digest {
    char text[SHA256_DIGITS + 1];
};

bool digest_of_text(struct span text, struct digest *digest, struct error *error);

/* With SHA256_DIGITS, the SHA-256 of the file's bytes; with SHA1_DIGITS, their git blob hash. */
bool digest_of_file(const char *path, size_t digits, const struct progress *progress,
                    struct digest *digest, struct error *error);
