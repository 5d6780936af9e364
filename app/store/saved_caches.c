#include "app/store/saved_caches.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/buffer.h"

struct cache_file {
    char name[NAME_MAX + 1];
    uint64_t size;
    double written;
};

static bool locate_folder(struct path *folder)
{
    return path_in_user_cache(folder, "vitro/chats", IGNORED_ERROR);
}

static bool locate_file(int64_t chat, struct path *folder, struct path *path)
{
    return locate_folder(folder) &&
           path_format(path, IGNORED_ERROR, "%s/%" PRId64 ".kv", folder->text, chat);
}

bool saved_cache_name(int64_t chat, struct path *path)
{
    struct path folder;
    return locate_file(chat, &folder, path) && path_make_parents(folder.text, IGNORED_ERROR) &&
           (mkdir(folder.text, 0700) == 0 || errno == EEXIST);
}

void saved_cache_delete(int64_t chat)
{
    struct path folder, path;
    if (locate_file(chat, &folder, &path))
        unlink(path.text);
}

static int newest_first(const void *one, const void *other)
{
    const struct cache_file *a = one, *b = other;
    return (a->written < b->written) - (a->written > b->written);
}

/* The caller frees the array. */
static struct cache_file *list_files(DIR *folder, size_t *count)
{
    struct cache_file *files = NULL;
    size_t capacity = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat status;
        if (!strstr(entry->d_name, ".kv") || fstatat(dirfd(folder), entry->d_name, &status, 0) != 0)
            continue;
        struct cache_file *more = array_reserve(files, &capacity, *count + 1, sizeof *files);
        if (!more)
            break;
        files = more;
        struct cache_file *file = &files[(*count)++];
        memcpy(file->name, entry->d_name, strlen(entry->d_name) + 1);
        file->size = (uint64_t)status.st_blocks * 512; /* the files are sparse */
        file->written = (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec;
    }
    return files;
}

void saved_caches_trim(uint64_t limit)
{
    struct path path;
    DIR *folder = locate_folder(&path) ? opendir(path.text) : NULL;
    if (!folder)
        return;
    size_t count = 0;
    struct cache_file *files = list_files(folder, &count);
    if (files)
        qsort(files, count, sizeof *files, newest_first);
    uint64_t total = 0;
    for (size_t i = 0; files && i < count; i++)
        if ((total += files[i].size) > limit)
            unlinkat(dirfd(folder), files[i].name, 0);
    free(files);
    closedir(folder);
}
