/* The fields of a request that become grammars: its response format and its tools. They are
 * compiled here once, so that the engine's thread gets none that fails or takes long. */
#pragma once

#include <jansson.h>

#include "engine/backend/request.h"

/* Zeroed, it is empty. */
struct api_constraints {
    struct buffer format, tools, tool_name;
    size_t steps; /* that compiling them took */
};

/* These set the request's fields, which then point into `constraints`. */
bool api_constraints_read_format(struct api_constraints *constraints, const json_t *body,
                                 struct engine_request *request, struct error *error);
bool api_constraints_read_tools(struct api_constraints *constraints, const json_t *body,
                                struct engine_request *request, struct error *error);

void api_constraints_free(struct api_constraints *constraints);
