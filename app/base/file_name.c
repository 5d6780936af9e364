#include "app/base/file_name.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

bool file_name_matches(const char *path, const char *patterns)
{
    const char *slash = strrchr(path, '/');
    while (*patterns) {
        char pattern[NAME_MAX + 1];
        size_t length = strcspn(patterns, " ");
        snprintf(pattern, sizeof pattern, "%.*s", (int)length, patterns);
        if (fnmatch(pattern, slash ? slash + 1 : path, FNM_CASEFOLD) == 0)
            return true;
        patterns += length + strspn(patterns + length, " ");
    }
    return false;
}
