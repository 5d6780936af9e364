/* Tells a repository's models from the GGUF files that only accompany them: projectors, drafters,
 * importance matrices and adapters. */
#pragma once

#include "app/hub/listing.h"
#include "app/hub/name.h"

/* Takes the side files out of a listing. A word such as "draft" in the name's quant asks for such a
 * file. `folder` is where the files are, or null if they are on the Hub: in a folder, a file whose
 * name leaves doubt is opened. Returns what the last of them was ("a projector"), or null. */
const char *side_files_remove(struct listing *listing, const struct hub_name *name,
                              const char *folder);
