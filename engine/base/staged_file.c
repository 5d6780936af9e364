#include "engine/base/staged_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "engine/base/clock.h"
#include "engine/base/text.h"

#define ACCESS_ACL "system.posix_acl_access"

struct staged_file {
    char target[PATH_MAX];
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

static bool join_path(char joined[PATH_MAX], const char *folder, const char *name)
{
    errno = ENAMETOOLONG;
    return snprintf(joined, PATH_MAX, "%s/%s", strcmp(folder, "/") == 0 ? "" : folder, name) <
           PATH_MAX;
}

/* realpath fails on a file that does not exist yet, and on a link to one. A cycle of links gives
 * ELOOP, which ends the loop. */
bool staged_file_target(const char *path, char target[PATH_MAX])
{
    char next[PATH_MAX], folder[PATH_MAX], link[PATH_MAX];
    while (!realpath(path, target)) {
        const char *slash = strrchr(path, '/');
        const char *name = slash ? slash + 1 : path;
        if (errno != ENOENT || !*name)
            return false;
        snprintf(link, sizeof link, "%.*s.", (int)(name - path), path);
        if (!realpath(link, folder) || !join_path(target, folder, name))
            return false;
        ssize_t size = readlink(target, link, sizeof link - 1);
        if (size < 0)
            return errno == ENOENT;
        link[size] = '\0';
        if (!join_path(next, *link == '/' ? "/" : folder, link))
            return false;
        path = next;
    }
    return true;
}

/* With an ACL, a mode's group bits are its mask, so the mode alone could grant more. The ACL that
 * a new file inherits from its folder is removed for the same reason. */
static bool copy_acl(const char *from, int to)
{
    char acl[XATTR_SIZE_MAX];
    ssize_t size = getxattr(from, ACCESS_ACL, acl, sizeof acl);
    if (size >= 0)
        return fsetxattr(to, ACCESS_ACL, acl, (size_t)size, 0) == 0;
    return fremovexattr(to, ACCESS_ACL) == 0 || errno == ENODATA || errno == EOPNOTSUPP;
}

/* The file starts with only its owner's permissions, so a step that fails never widens access. */
static void copy_permissions(const struct staged_file *file, const struct stat *old)
{
    mode_t mode = old->st_mode & (S_IRWXU | S_IRWXG | S_IRWXO);
    bool has_group = fchown(file->descriptor, old->st_uid, old->st_gid) == 0 ||
                     fchown(file->descriptor, (uid_t)-1, old->st_gid) == 0;
    if (!has_group || !copy_acl(file->target, file->descriptor))
        mode &= S_IRWXU | S_IRWXO | (mode & S_IRWXO) << 3; /* a group gets no more than others */
    fchmod(file->descriptor, mode);
}

/* The target's name is shortened if the suffix would take it past NAME_MAX. */
static void choose_partial_path(struct staged_file *file)
{
    char suffix[32];
    snprintf(suffix, sizeof suffix, ".partial-%08x", (unsigned)clock_nanoseconds());
    const char *name = strrchr(file->target, '/') + 1;
    size_t kept = strlen(name), room = NAME_MAX - strlen(suffix);
    if (kept > room)
        kept = text_valid_length((struct span){name, room});
    buffer_append(&file->partial_path, file->target, (size_t)(name - file->target) + kept);
    buffer_append_text(&file->partial_path, suffix);
}

static bool create(struct staged_file *file, const char *path, struct error *error)
{
    buffer_append_text(&file->path, path);
    if (file->path.failed)
        return FAIL_MEMORY(error);
    struct stat old;
    bool replaces = stat(path, &old) == 0;
    if (replaces && !S_ISREG(old.st_mode))
        return FAIL(error, "%s: is not a regular file; name a file to write", path);
    if ((!replaces && errno != ENOENT) || !staged_file_target(path, file->target))
        return fail_writing(file, error);
    choose_partial_path(file);
    char *folder = file->partial_path.failed ? NULL : strdup(file->target);
    if (!folder)
        return FAIL_MEMORY(error);
    mode_t mode = replaces ? old.st_mode & S_IRWXU : 0666;
    file->descriptor = open(dirname(folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    free(folder);
    if (file->descriptor < 0) {
        int flags = O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC;
        file->descriptor = open(file->partial_path.data, flags, mode);
        file->has_partial_name = file->descriptor >= 0;
    }
    if (file->descriptor < 0 || ftruncate(file->descriptor, (off_t)file->size) != 0)
        return fail_writing(file, error);
    if (replaces)
        copy_permissions(file, &old);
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
        /* linkat cannot replace a file, so link the partial name and rename that. */
        char self[32];
        snprintf(self, sizeof self, "/proc/self/fd/%d", file->descriptor);
        if (linkat(AT_FDCWD, self, AT_FDCWD, file->partial_path.data, AT_SYMLINK_FOLLOW) != 0)
            return fail_writing(file, error);
    }
    file->has_partial_name = rename(file->partial_path.data, file->target) != 0;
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
