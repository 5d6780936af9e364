/* Checkpoints converted to GGUF, and cached so that each is converted only once. */
#pragma once

#include "app/base/paths.h"
#include "engine/import/recipe.h"

/* Finds or makes the conversion of the checkpoint in `folder` as it is now. `label`, or else the
 * folder's name, starts the file's name. A new conversion replaces those that the folder's changes
 * have made stale. */
bool conversion_cache_get(const char *folder, const char *label, const struct recipe *recipe,
                          struct path *cached, struct error *error);

bool conversion_cache_folder(struct path *folder, struct error *error);

/* The name that -m takes for a file in that folder. False if the file is not a conversion. */
bool conversion_cache_name(const char *file, struct path *name);

/* Whether the conversion of this name was made from the checkpoint in `folder`. */
bool conversion_cache_is_from(const char *name, const char *folder);
