#include "app/base/folder_listing.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/buffer.h"

enum { ENTRIES_MAX = 100000 };

/* Some file systems leave the type out of their entries. */
static unsigned char type_of(int parent, const struct dirent *entry)
{
    struct stat status;
    if (entry->d_type != DT_UNKNOWN ||
        fstatat(parent, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return entry->d_type;
    return IFTODT(status.st_mode);
}

static bool read_entries(struct folder_listing *listing, DIR *stream, struct error *error)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(stream);
        if (!entry)
            return errno == 0 || FAIL(error, "%s", strerror(errno));
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        if (listing->count == ENTRIES_MAX)
            return FAIL(error, "has more than %d entries", ENTRIES_MAX);
        struct folder_entry *entries = array_reserve(listing->entries, &listing->capacity,
                                                     listing->count + 1, sizeof *entries);
        if (!entries)
            return FAIL_MEMORY(error);
        listing->entries = entries;
        char *name = strdup(entry->d_name);
        if (!name)
            return FAIL_MEMORY(error);
        entries[listing->count++] = (struct folder_entry){name, type_of(dirfd(stream), entry)};
    }
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const struct folder_entry *)a)->name, ((const struct folder_entry *)b)->name);
}

bool folder_listing_read(struct folder_listing *listing, int folder, struct error *error)
{
    int copy = fcntl(folder, F_DUPFD_CLOEXEC, 0);
    DIR *stream = copy < 0 ? NULL : fdopendir(copy);
    if (!stream) {
        error_set(error, "%s", strerror(errno));
        if (copy >= 0)
            close(copy);
        return false;
    }
    bool is_read = read_entries(listing, stream, error);
    closedir(stream);
    if (is_read && listing->count > 0)
        qsort(listing->entries, listing->count, sizeof *listing->entries, compare_entries);
    return is_read;
}

void folder_listing_free(struct folder_listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->entries[i].name);
    free(listing->entries);
    *listing = (struct folder_listing){0};
}
