#include "app/tools/root.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/base/folder_listing.h"
#include "engine/base/text.h"

#define OUTSIDE "is outside the current folder; use a relative path, such as ."

enum { LINKS_MAX = 40 };

bool root_open(struct root *root, const char *folder, struct error *error)
{
    int descriptor = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    *root = (struct root){descriptor < 0 ? NULL : realpath(folder, NULL), descriptor};
    if (root->path)
        return true;
    error_set(error, "%s: %s", folder, strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    return false;
}

void root_close(struct root *root)
{
    if (root->path)
        close(root->descriptor);
    free(root->path);
    root->path = NULL;
}

static bool check_kind(const struct stat *status, struct error *error)
{
    return S_ISREG(status->st_mode) || S_ISDIR(status->st_mode) ||
           FAIL(error, "is not a regular file or a folder");
}

/* The first check spares devices, which opening may disturb. The flags and the second check cover
 * an entry that is replaced in between. */
bool root_open_entry(int folder, const char *name, struct root_file *file, struct error *error)
{
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return FAIL(error, "%s", strerror(errno));
    if (!check_kind(&status, error))
        return false;
    int descriptor =
        openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL(error, "%s", strerror(errno));
    if (fstat(descriptor, &status) != 0 ? FAIL(error, "%s", strerror(errno))
                                        : check_kind(&status, error)) {
        *file = (struct root_file){descriptor, S_ISDIR(status.st_mode), (size_t)status.st_size};
        return true;
    }
    close(descriptor);
    return false;
}

struct path_walk {
    const struct root *root;
    int folders[FOLDER_DEPTH_MAX + 1]; /* from the root, which is not ours to close */
    size_t depth;
    struct buffer *resolved; /* the path of the last of them */
    struct buffer path;      /* what is left starts at `at` */
    size_t at;
    int links;
};

static void leave_folder(struct path_walk *walk)
{
    close(walk->folders[walk->depth--]);
    const char *text = buffer_text(walk->resolved), *slash = strrchr(text, '/');
    buffer_truncate(walk->resolved, slash ? (size_t)(slash - text) : 0);
}

static void add_to_resolved(struct path_walk *walk, const char *name)
{
    buffer_printf(walk->resolved, "%s%s", walk->depth > 0 ? "/" : "", name);
}

static bool enter_folder(struct path_walk *walk, const char *name, struct error *error)
{
    if (walk->depth == FOLDER_DEPTH_MAX)
        return FAIL(error, "is more than %d folders deep", FOLDER_DEPTH_MAX);
    int folder =
        openat(walk->folders[walk->depth], name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return FAIL(error, "%s", strerror(errno));
    add_to_resolved(walk, name);
    walk->folders[++walk->depth] = folder;
    return true;
}

/* Puts `path` before what is left to walk. */
static bool insert_path(struct path_walk *walk, const char *path, struct error *error)
{
    if (*path == '/') {
        const char *root = walk->root->path;
        path = text_after(path, strcmp(root, "/") == 0 ? "" : root);
        if (!path || (*path && *path != '/'))
            return FAIL(error, OUTSIDE);
        while (walk->depth > 0)
            leave_folder(walk);
    }
    struct buffer joined = {0};
    buffer_printf(&joined, "%s%s", path, buffer_text(&walk->path) + walk->at);
    buffer_free(&walk->path);
    walk->path = joined;
    walk->at = 0;
    return !joined.failed || FAIL_MEMORY(error);
}

/* Gives "." at the end of the path. */
static bool next_name(struct path_walk *walk, char name[static NAME_MAX + 1], struct error *error)
{
    walk->at += strspn(walk->path.data + walk->at, "/");
    const char *start = walk->path.data + walk->at;
    size_t size = strcspn(start, "/");
    if (size > NAME_MAX)
        return FAIL(error, "%s", strerror(ENAMETOOLONG));
    memcpy(name, size > 0 ? start : ".", size_max(size, 1));
    name[size_max(size, 1)] = '\0';
    walk->at += size;
    return true;
}

static bool follow_link(struct path_walk *walk, char *target, size_t size, struct error *error)
{
    if (++walk->links > LINKS_MAX)
        return FAIL(error, "%s", strerror(ELOOP));
    target[size] = '\0';
    return insert_path(walk, target, error);
}

static bool walk_to_end(struct path_walk *walk, struct root_file *file, struct error *error)
{
    for (char name[NAME_MAX + 1]; next_name(walk, name, error);) {
        int folder = walk->folders[walk->depth];
        bool is_last = walk->path.data[walk->at] == '\0', is_dot = strcmp(name, ".") == 0;
        if (strcmp(name, "..") == 0) {
            if (walk->depth == 0)
                return FAIL(error, OUTSIDE);
            leave_folder(walk);
            continue;
        }
        char target[PATH_MAX];
        ssize_t link_size = readlinkat(folder, name, target, sizeof target - 1);
        if (link_size >= 0) {
            if (!follow_link(walk, target, (size_t)link_size, error))
                return false;
        } else if (is_last) {
            if (!is_dot)
                add_to_resolved(walk, name);
            return root_open_entry(folder, name, file, error);
        } else if (!is_dot && !enter_folder(walk, name, error)) {
            return false;
        }
    }
    return false;
}

bool root_resolve(const struct root *root, const char *path, struct root_file *file,
                  struct buffer *resolved, struct error *error)
{
    if (strlen(path) >= PATH_MAX)
        return FAIL(error, "%s", strerror(ENAMETOOLONG));
    struct path_walk walk = {.root = root, .folders = {root->descriptor}, .resolved = resolved};
    bool is_open = insert_path(&walk, path, error) && walk_to_end(&walk, file, error);
    while (walk.depth > 0)
        close(walk.folders[walk.depth--]);
    buffer_free(&walk.path);
    return is_open;
}
