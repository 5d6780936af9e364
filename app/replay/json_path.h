/* The paths of /expect-json, spelled as in jq: items[0].name, or ."first name". The first dot is
 * optional, and a dot alone is the whole value. */
#pragma once

#include <jansson.h>

#include "engine/base/common.h"
#include "engine/base/error.h"

/* The size of the path that begins the text. It ends at a blank outside quotes. */
size_t json_path_size(struct span text);

/* Fails only if the path is malformed. `found` is null if `root`, which may be null, has nothing
 * there. */
bool json_path_follow(const json_t *root, const char *path, const json_t **found,
                      struct error *error);
