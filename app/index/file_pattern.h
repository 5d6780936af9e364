/* Shell patterns for files, in which ** also stands for any depth of folders. */
#pragma once

#include "engine/base/buffer.h"

struct file_matches {
    char **names;
    size_t count, capacity;
};

/* Fills zeroed matches with the regular files that match, sorted, named as in the pattern. They
 * are to be freed even if this fails. A relative pattern starts in `folder`, which may be null.
 * Wildcards skip hidden names, and ** follows no link. A folder that cannot be read is an
 * error. */
bool file_pattern_expand(const char *folder, const char *pattern, struct file_matches *matches,
                         struct error *error);
void file_matches_free(struct file_matches *matches);
