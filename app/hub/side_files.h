/* Side files are GGUF files that only accompany a model: projectors, drafters, importance matrices
 * and adapters. They are recognized by their names and sizes. */
#pragma once

#include "app/hub/repository.h"

/* Removes them from the listing, unless a word such as "draft" in the name's quant asks for one.
 * `folder` is where the files are, or null if they are on the Hub; in a folder, a file whose name
 * is ambiguous is opened. Returns the kind of the last one removed ("a projector"), or null. */
const char *side_files_remove(struct hub_listing *listing, const struct hub_name *name,
                              const char *folder);
