/* Aliases for models, as a JSON object from each name to its model. Null is an empty one. */
#pragma once

#include <jansson.h>

#include "app/options/options.h"

/* Whether it has the form of an alias, which no path or name on the Hub has. */
bool alias_is_name(const char *name);

/* Fails if the name is invalid or taken, or the model is empty. */
bool aliases_add(json_t *aliases, const char *name, const char *model, struct error *error);

/* Once all are added: follows a chain of aliases, and maps `name` to the model at its end. */
bool aliases_resolve(json_t *aliases, const char *name, struct error *error);

/* The model, which points into `aliases`; or `name` itself, if it is not an alias. */
const char *aliases_expand(const json_t *aliases, const char *name);

/* Replaces the aliases of the model and its drafter. */
void aliases_apply(const json_t *aliases, struct model_choice *choice);
