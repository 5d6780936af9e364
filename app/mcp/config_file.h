/* Reads a JSON file as editors save it: in UTF-8, UTF-16 or UTF-32, with or without a byte order
 * mark, and with the comments and trailing commas that VS Code allows. */
#pragma once

#include <jansson.h>

#include "engine/base/error.h"

/* Always an object; an empty one for a blank file. Errors name the file and quote none of it. */
json_t *mcp_config_file_read(const char *path, struct error *error);
