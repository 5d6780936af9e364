/* Checkpoints converted to GGUF, and kept in the user's cache so that it happens once. */
#pragma once

#include "app/hub/paths.h"
#include "engine/format/recipe.h"

/* Finds or makes the conversion of the checkpoint in `folder` as it is now. `label`, or else the
 * folder's name, starts the file's name. A new conversion replaces those that the folder's changes
 * have made stale. */
bool kept_conversion(const char *folder, const char *label, const struct recipe *recipe,
                     struct path *kept, struct error *error);
