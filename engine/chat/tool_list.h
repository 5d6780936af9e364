/* The tools that a request offers. */
#pragma once

#include <jansson.h>

#include "engine/base/common.h"
#include "engine/base/error.h"

/* Reads OpenAI's array or the result of MCP's tools/list. Returns a new array in OpenAI's shape, in
 * which each function has a name of its own, a description and an object of parameters. */
json_t *tool_list_parse(struct span text, struct error *error);

/* Moves a tool's schema to the end of its description. False when memory runs out. */
bool tool_list_describe_schema(json_t *tools, size_t index);

/* The object of a tool's name, description and parameters. */
static inline json_t *tool_list_function(const json_t *tools, size_t index)
{
    return json_object_get(json_array_get(tools, index), "function");
}
