/* Writes conversations that could not be saved to an export that only its owner can read. */
#pragma once

#include "app/base/paths.h"
#include "app/store/conversation.h"

/* Writes a new file beside the store, or else in the temporary folder, and gives its path. If there
 * is no room for the tokens' probabilities, they are left out. */
bool rescue_write(struct conversation *const *conversations, size_t count, struct path *path,
                  struct error *error);

/* Finds a file that an earlier run left beside the store. */
bool rescue_find(struct path *path);
