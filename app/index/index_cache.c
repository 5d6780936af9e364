#include "app/index/index_cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <utf8proc.h>
#include <xxhash.h>

#include "app/base/folder_listing.h"
#include "engine/base/json_file.h"

#define FOLDER "vitro/index"
#define EXTENSION ".db"

static const uint64_t BYTES_MAX = 2000000000;
static const time_t SECONDS_KEPT = (time_t)30 * 24 * 60 * 60;

static uint64_t hash_text(const char *text, uint64_t hash)
{
    return XXH3_64bits_withSeed(text, strlen(text), hash);
}

/* The words of a text depend on the version of Unicode. */
static uint64_t key_of(const json_t *sources)
{
    uint64_t key = hash_text(utf8proc_unicode_version(), 0);
    for (size_t i = 0; i < json_array_size(sources); i++) {
        const json_t *source = json_array_get(sources, i);
        key = hash_text(json_text_field(source, "path"), key);
        key = hash_text(json_text_field(source, "pattern"), key);
    }
    return key;
}

/* SQLite would create the file world-readable; its journal inherits this mode. No descriptor of an
 * existing file is opened, since closing one would drop this process's locks on it. */
bool index_cache_reserve(const json_t *sources, struct path *path)
{
    struct path folder;
    if (!path_in_user_cache(&folder, FOLDER, IGNORED_ERROR) ||
        !path_make_parents(folder.text, IGNORED_ERROR) ||
        !path_format(path, IGNORED_ERROR, "%s/%016" PRIx64 EXTENSION, folder.text, key_of(sources)))
        return false;
    mkdir(folder.text, 0700);
    int file = open(path->text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0)
        close(file);
    return chmod(folder.text, 0700) == 0 && utimensat(AT_FDCWD, path->text, NULL, 0) == 0;
}

void index_cache_delete(const char *path)
{
    struct path journal;
    if (path_format(&journal, IGNORED_ERROR, "%s-journal", path))
        unlink(journal.text);
    unlink(path);
}

/* Deletes those that have expired, and the oldest of the rest if they are too large together. True
 * if it deleted that one. */
static bool trim_once(const char *folder, const struct folder_listing *listing, const char *kept)
{
    struct path path, oldest = {""};
    time_t now = time(NULL), oldest_use = 0;
    uint64_t total = 0;
    for (size_t i = 0; i < listing->count; i++) {
        struct stat status;
        if (!path_format(&path, IGNORED_ERROR, "%s/%s", folder, listing->entries[i].name) ||
            !path_ends_with(path.text, EXTENSION) || stat(path.text, &status) != 0)
            continue;
        if (now - status.st_mtime > SECONDS_KEPT) {
            index_cache_delete(path.text);
            continue;
        }
        total += (uint64_t)status.st_size;
        if (strcmp(path.text, kept) != 0 && (!*oldest.text || status.st_mtime < oldest_use)) {
            oldest = path;
            oldest_use = status.st_mtime;
        }
    }
    if (total <= BYTES_MAX || !*oldest.text)
        return false;
    index_cache_delete(oldest.text);
    return !path_is_present(oldest.text);
}

void index_cache_trim(const char *kept)
{
    struct path path;
    if (!path_in_user_cache(&path, FOLDER, IGNORED_ERROR))
        return;
    int folder = open(path.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    SCOPED(folder_listing_free) struct folder_listing listing = {0};
    for (bool more = folder_listing_read(&listing, folder, IGNORED_ERROR); more;)
        more = trim_once(path.text, &listing, kept);
    close(folder);
}
