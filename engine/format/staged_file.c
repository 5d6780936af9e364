#include "engine/format/staged_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/clock.h"
#include "engine/base/text.h"

struct staged_file {
    struct buffer path, partial_path;
    bool has_partial_name;
    int descriptor;
    size_t size;
};

static bool fail_writing(const struct staged_file *file, struct error *error)
{
    const char *path = buffer_text(&file->path);
    if (errno == ENOSPC || errno == EDQUOT)
        return FAIL(error, "%s: the disk is full; the file needs %s", path,
                    text_of_size(file->size).text);
    return FAIL(error, "%s: cannot be written: %s", path, strerror(errno));
}

static bool create(struct staged_file *file, const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return FAIL(error, "%s: is not a regular file; name a file to write", path);
    buffer_append_text(&file->path, path);
    buffer_printf(&file->partial_path, "%s.partial-%08x", path, (unsigned)clock_nanoseconds());
    char *folder = file->path.failed || file->partial_path.failed ? NULL : strdup(path);
    if (!folder)
        return FAIL_MEMORY(error);
    file->descriptor = open(dirname(folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    free(folder);
    if (file->descriptor < 0) {
        int flags = O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC;
        file->descriptor = open(file->partial_path.data, flags, 0666);
        file->has_partial_name = file->descriptor >= 0;
    }
    if (file->descriptor < 0 || ftruncate(file->descriptor, (off_t)file->size) != 0)
        return fail_writing(file, error);
    return file->size == 0 || fallocate(file->descriptor, 0, 0, (off_t)file->size) == 0 ||
           errno == EOPNOTSUPP || fail_writing(file, error);
}

struct staged_file *staged_file_open(const char *path, size_t size, struct error *error)
{
    struct staged_file *file = malloc(sizeof *file);
    if (file)
        *file = (struct staged_file){.descriptor = -1, .size = size};
    if (file ? create(file, path, error) : FAIL_MEMORY(error))
        return file;
    staged_file_close(file);
    return NULL;
}

bool staged_file_write(const struct staged_file *file, size_t offset, const void *bytes,
                       size_t size, struct error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(file->descriptor, (const char *)bytes + done, size - done,
                                 (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return fail_writing(file, error);
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

bool staged_file_commit(struct staged_file *file, struct error *error)
{
    if (fsync(file->descriptor) != 0)
        return fail_writing(file, error);
    if (!file->has_partial_name) {
        /* A link cannot replace a file, so the way there is by the other name. */
        char self[32];
        snprintf(self, sizeof self, "/proc/self/fd/%d", file->descriptor);
        if (linkat(AT_FDCWD, self, AT_FDCWD, file->partial_path.data, AT_SYMLINK_FOLLOW) != 0)
            return fail_writing(file, error);
    }
    file->has_partial_name = rename(file->partial_path.data, file->path.data) != 0;
    return !file->has_partial_name || fail_writing(file, error);
}

void staged_file_close(struct staged_file *file)
{
    if (!file)
        return;
    if (file->has_partial_name)
        unlink(file->partial_path.data);
    if (file->descriptor >= 0)
        close(file->descriptor);
    buffer_free(&file->path);
    buffer_free(&file->partial_path);
    free(file);
}

bool staged_file_put(const char *path, struct span bytes, struct error *error)
{
    struct staged_file *file = staged_file_open(path, bytes.size, error);
    bool ok = file && staged_file_write(file, 0, bytes.data, bytes.size, error) &&
              staged_file_commit(file, error);
    staged_file_close(file);
    return ok;
}
