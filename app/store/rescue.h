/* Files for conversations that the store would not take: exports that only their owner can read. */
#pragma once

#include "app/base/paths.h"
#include "app/store/conversation.h"

/* Writes a new file beside the store, or else in the temporary folder, and gives its path. If there
 * is no room for the tokens' probabilities, the text goes without them. */
bool rescue_write(struct conversation *const *conversations, size_t count, struct path *path,
                  struct error *error);

/* Finds a file that an earlier run left beside the store. */
bool rescue_find(struct path *path);
