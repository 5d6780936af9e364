/* Checkpoints converted to GGUF, and kept in the user's cache so that it happens once. */
#pragma once

#include "app/hub/catalog.h"
#include "engine/import/recipe.h"

/* Finds or makes the conversion of the checkpoint in `folder` as it is now. `label`, or else the
 * folder's name, starts the file's name. A new conversion replaces those that the folder's changes
 * have made stale. */
bool conversion_cache_get(const char *folder, const char *label, const struct recipe *recipe,
                          struct path *kept, struct error *error);

/* Adds every conversion. Its name is its file's, up to the type. */
bool conversion_cache_list(struct catalog *catalog, struct error *error);

/* Whether the conversion of this name was made from the checkpoint in `folder`. */
bool conversion_cache_is_from(const char *name, const char *folder);
