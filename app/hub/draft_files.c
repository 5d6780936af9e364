#include "app/hub/draft_files.h"

#include <dirent.h>
#include <libgen.h>
#include <stdlib.h>
#include <strings.h>

#include "app/hub/catalog.h"
#include "app/hub/choose.h"
#include "engine/base/inputs.h"

/* If the limit on the drafter's size is below this, the model is too fast to gain from one. */
static const uint64_t USEFUL_LIMIT_MIN = 200000000;

struct draft_listing {
    struct buffer *paths;
    uint64_t most_bytes;
    struct buffer seen; /* a struct stat for each file, since the catalog may repeat one */
};

static void add_file(struct draft_listing *listing, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        (uint64_t)status.st_size > listing->most_bytes)
        return;
    const struct stat *seen = (const void *)listing->seen.data;
    for (size_t i = 0; i < listing->seen.size / sizeof *seen; i++) {
        if (is_same_file(&seen[i], &status))
            return;
    }
    buffer_append(&listing->seen, &status, sizeof status);
    buffer_append(listing->paths, path, strlen(path) + 1);
}

static int is_model(const struct dirent *entry)
{
    return is_gguf_model(entry->d_name);
}

static int is_mtp_folder(const struct dirent *entry)
{
    return strcasecmp(entry->d_name, "mtp") == 0;
}

/* Calls `add` with the path of each wanted entry, in the order of their names. */
static void scan(struct draft_listing *listing, const char *folder,
                 int (*is_wanted)(const struct dirent *),
                 void (*add)(struct draft_listing *, const char *))
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_wanted, versionsort);
    for (int i = 0; i < count; i++) {
        struct path path;
        if (path_format(&path, IGNORED_ERROR, "%s/%s", folder, entries[i]->d_name))
            add(listing, path.text);
        free(entries[i]);
    }
    free(entries);
}

static void add_folder(struct draft_listing *listing, const char *folder)
{
    scan(listing, folder, is_model, add_file);
}

void draft_files_list(const char *model_path, uint64_t most_bytes, struct buffer *paths)
{
    struct path model;
    if (most_bytes < USEFUL_LIMIT_MIN || !path_format(&model, IGNORED_ERROR, "%s", model_path))
        return;
    struct draft_listing listing = {.paths = paths, .most_bytes = most_bytes};
    const char *folder = dirname(model.text);
    add_folder(&listing, folder);
    scan(&listing, folder, is_mtp_folder, add_folder);
    SCOPED(catalog_free) struct catalog catalog = {0};
    bool listed = catalog_list(&catalog, IGNORED_ERROR);
    for (size_t i = 0; listed && i < catalog.count; i++)
        add_file(&listing, catalog.entries[i].path);
    buffer_free(&listing.seen);
}
