/* The models on this machine: in the Hugging Face cache, in ollama's store, and among vitro's own
 * conversions. Listing them reads folders and opens no model. */
#pragma once

#include "app/base/paths.h"
#include "engine/base/common.h"

enum model_store {
    STORE_HUB,
    STORE_OLLAMA,
    STORE_CONVERTED,
    STORE_NONE, /* a file or folder elsewhere, which catalog_list does not find */
};

struct catalog_entry {
    char *name; /* as -m takes it; the path, if it has no shorter name */
    char *path;
    enum model_store store;
    uint64_t size; /* of all its files */
};

/* Zeroed, it is empty. */
struct catalog {
    struct catalog_entry *entries;
    size_t count, capacity;
};

/* Fills an empty catalog, by store and then by name. Free it even if this fails. A store
 * that is missing or cannot be read has no models. */
bool catalog_list(struct catalog *catalog, struct error *error);
void catalog_free(struct catalog *catalog);

/* Adds the conversions alone. Unless `only` is null, it adds just the one with that name or path,
 * and those made from the folder `checkpoint`, which may be null. */
bool catalog_list_conversions(struct catalog *catalog, const char *only, const char *checkpoint,
                              struct error *error);

/* Copies the texts. A name that is already listed is skipped. */
bool catalog_add(struct catalog *catalog, enum model_store store, const char *name,
                 const char *path, uint64_t size, struct error *error);
