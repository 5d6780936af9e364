#include "app/hub/catalog.h"

#include <dirent.h>
#include <stdlib.h>

#include "app/hub/cache.h"
#include "app/hub/choose.h"
#include "app/hub/conversion_cache.h"
#include "app/hub/environment.h"
#include "app/hub/ollama.h"
#include "app/hub/side_files.h"
#include "engine/base/text.h"

bool catalog_add(struct catalog *catalog, enum model_store store, const char *name,
                 const char *path, uint64_t size, struct error *error)
{
    for (size_t i = 0; i < catalog->count; i++)
        if (strcmp(catalog->entries[i].name, name) == 0)
            return true;
    struct catalog_entry *entries =
        array_reserve(catalog->entries, &catalog->capacity, catalog->count + 1, sizeof *entries);
    if (!entries)
        return FAIL_MEMORY(error);
    catalog->entries = entries;
    struct catalog_entry *entry = &entries[catalog->count++];
    *entry = (struct catalog_entry){strdup(name), strdup(path), store, size};
    return (entry->name && entry->path) || FAIL_MEMORY(error);
}

/* A model is listed under the name that resolves to it, or else its path. If that name resolves to
 * the same file in another snapshot, this one is an old revision and is skipped. */
static bool add_hub_model(struct catalog *catalog, const struct hub_name *repository,
                          const char *snapshot, const char *inside, uint64_t size,
                          struct error *error)
{
    struct span quant = *inside ? quant_in_name(inside) : span_of("");
    struct path name, path, found;
    struct hub_name parsed;
    struct hub_cache cache;
    if (!path_format(&name, error, "%s/%s%s%.*s", repository->owner, repository->repo,
                     *inside ? ":" : "", SPAN_ARGUMENTS(quant)) ||
        !path_format(&path, error, "%s%s%s", snapshot, *inside ? "/" : "", inside))
        return false;
    bool is_named = hub_name_parse(name.text, &parsed);
    if (is_named && hub_cache_locate(&cache, &parsed, error) && hub_cache_find(&cache, &found) &&
        strcmp(found.text, path.text) != 0) {
        if (strcmp(found.text + strlen(snapshot), path.text + strlen(snapshot)) == 0)
            return true;
        is_named = false;
    }
    return catalog_add(catalog, STORE_HUB, is_named ? name.text : path.text, path.text, size,
                       error);
}

static bool list_snapshot(struct catalog *catalog, const struct hub_name *repository,
                          const char *snapshot, struct error *error)
{
    SCOPED(listing_free) struct hub_listing listing = {0};
    bool ok = listing_add_folder(&listing, snapshot, error);
    side_files_remove(&listing, repository, snapshot);
    uint64_t checkpoint_size = choose_size(&listing, "");
    if (ok && checkpoint_size > 0)
        ok = add_hub_model(catalog, repository, snapshot, "", checkpoint_size, error);
    for (size_t i = 0; ok && i < listing.count; i++) {
        const char *inside = listing.files[i].path;
        if (is_gguf_model(inside))
            ok = add_hub_model(catalog, repository, snapshot, inside, choose_size(&listing, inside),
                               error);
    }
    return ok;
}

/* `folder` is the name of one entry of the cache. */
static bool list_repository(struct catalog *catalog, const char *folder, struct error *error)
{
    const char *owner = text_after(folder, "models--"),
               *dashes = owner ? strstr(owner, "--") : NULL;
    struct path path;
    struct hub_name name;
    struct hub_cache cache;
    if (!dashes ||
        !path_format(&path, error, "%.*s/%s", (int)(dashes - owner), owner, dashes + 2) ||
        !hub_name_parse(path.text, &name))
        return true;
    if (!hub_cache_locate(&cache, &name, error) || !hub_cache_path(&cache, "", "", &path, error))
        return false;
    DIR *snapshots = opendir(path.text);
    bool ok = true;
    for (const struct dirent *entry; ok && snapshots && (entry = readdir(snapshots));)
        if (is_hex_digits(entry->d_name, SHA1_DIGITS))
            ok = hub_cache_path(&cache, entry->d_name, "", &path, error) &&
                 list_snapshot(catalog, &name, path.text, error);
    if (snapshots)
        closedir(snapshots);
    return ok;
}

static bool list_hub_cache(struct catalog *catalog, struct error *error)
{
    struct path root;
    DIR *folder = hub_env_cache_root(&root, IGNORED_ERROR) ? opendir(root.text) : NULL;
    if (!folder)
        return true;
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(folder));)
        ok = list_repository(catalog, entry->d_name, error);
    closedir(folder);
    return ok;
}

/* A damaged manifest is listed too, under its own path. */
static bool list_ollama(struct catalog *catalog, struct error *error)
{
    SCOPED(listing_free) struct hub_listing names = {0};
    bool ok = ollama_list(&names, error);
    for (size_t i = 0; ok && i < names.count; i++) {
        const char *name = names.files[i].path;
        struct path manifest, model;
        if (!ollama_find(name, &manifest))
            continue;
        const char *path = ollama_weights(&manifest, &model, error) ? model.text : manifest.text;
        ok = catalog_add(catalog, STORE_OLLAMA, name, path, path_size(path), error);
    }
    return ok;
}

bool catalog_list_conversions(struct catalog *catalog, const char *only, const char *checkpoint,
                              struct error *error)
{
    struct path folder, name, path;
    if (!conversion_cache_folder(&folder, error))
        return true;
    SCOPED(listing_free) struct hub_listing listing = {0};
    bool ok = listing_add_folder(&listing, folder.text, error);
    for (size_t i = 0; ok && i < listing.count; i++) {
        const struct hub_file *file = &listing.files[i];
        if (!conversion_cache_name(file->path, &name))
            continue;
        ok = path_format(&path, error, "%s/%s", folder.text, file->path);
        if (ok && (!only || strcmp(name.text, only) == 0 || strcmp(path.text, only) == 0 ||
                   (checkpoint && conversion_cache_is_from(name.text, checkpoint))))
            ok = catalog_add(catalog, STORE_CONVERTED, name.text, path.text, file->size, error);
    }
    return ok;
}

static int by_store_and_name(const void *left, const void *right)
{
    const struct catalog_entry *a = left, *b = right;
    return a->store != b->store ? (int)a->store - (int)b->store : strverscmp(a->name, b->name);
}

bool catalog_list(struct catalog *catalog, struct error *error)
{
    if (!list_hub_cache(catalog, error) || !list_ollama(catalog, error) ||
        !catalog_list_conversions(catalog, NULL, NULL, error))
        return false;
    if (catalog->count > 0)
        qsort(catalog->entries, catalog->count, sizeof *catalog->entries, by_store_and_name);
    return true;
}

void catalog_free(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->count; i++) {
        free(catalog->entries[i].name);
        free(catalog->entries[i].path);
    }
    free(catalog->entries);
    *catalog = (struct catalog){0};
}
