/* Parses JSON that a user, a server or a model wrote, including what Jansson refuses by default. */
#pragma once

#include <jansson.h>

#include "engine/base/common.h"
#include "engine/base/error.h"

/* Takes any value as the root, \u0000 in a string value, and an integer past 64 bits, which becomes
 * a real. */
json_t *json_parse_any(struct span text, struct error *error);
