#include "app/report/output.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/format/staged_file.h"

/* These give 0, or why it cannot be done. */

static int obstacle_to_creating(const char *path)
{
    char *copy = strdup(path);
    int cause = copy && access(dirname(copy), W_OK) == 0 ? 0 : errno;
    free(copy);
    return cause;
}

static int obstacle_to_writing(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode) ? EISDIR : access(path, W_OK) == 0 ? 0 : errno;
    return errno == ENOENT && *path ? obstacle_to_creating(path) : errno;
}

bool output_is_possible(const char *path, struct error *error)
{
    int cause = obstacle_to_writing(path);
    return cause == 0 || FAIL(error, "%s: %s", path, strerror(cause));
}

static bool write_in_place(const char *path, struct span text, struct error *error)
{
    FILE *file = fopen(path, "we");
    bool written = file && fwrite(text.data, 1, text.size, file) == text.size;
    return (file && fclose(file) == 0 && written) || FAIL(error, "%s: %s", path, strerror(errno));
}

bool output_write(const char *path, const struct buffer *text, struct error *error)
{
    if (text->failed)
        return FAIL_MEMORY(error);
    struct stat status;
    bool replaceable =
        (lstat(path, &status) != 0 || S_ISREG(status.st_mode)) && obstacle_to_creating(path) == 0;
    return output_is_possible(path, error) &&
           (replaceable ? staged_file_put : write_in_place)(path, buffer_span(text), error);
}
