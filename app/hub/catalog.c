#include "app/hub/catalog.h"

#include <stdlib.h>

#include "app/hub/cache.h"
#include "app/hub/conversion_cache.h"
#include "app/hub/ollama.h"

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

static int by_store_and_name(const void *left, const void *right)
{
    const struct catalog_entry *a = left, *b = right;
    return a->store != b->store ? (int)a->store - (int)b->store : strverscmp(a->name, b->name);
}

bool catalog_list(struct catalog *catalog, struct error *error)
{
    if (!hub_cache_list(catalog, error) || !ollama_list(catalog, error) ||
        !conversion_cache_list(catalog, error))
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
