/* A model choice in use: as the engine's configuration, and in a saved chat. */
#pragma once

#include <jansson.h>

#include "app/options/option_value.h"

/* Points into `choice`. The paths of the models are left to the caller, which locates them. */
struct engine_config model_choice_config(const struct model_choice *choice);

/* The --quant type; null unless given. */
static inline const char *model_choice_quant(const struct model_choice *choice)
{
    return *choice->quant ? choice->quant : NULL;
}

/* Clears --quant, the template and the drafter, which suit only the present model, unless a source
 * stronger than `source` set it. */
void model_choice_clear_extras(struct model_choice *choice, enum option_source source);

/* Whether a model loaded for one also serves the other. */
bool model_choice_equal(const struct model_choice *one, const struct model_choice *other);

/* A new object of strings: what it takes to load the model again, its "name", "identity" and
 * "server", and the "system" prompt. Never a server's URL or key. */
json_t *model_choice_describe(const struct model_choice *choice, const struct engine_info *model,
                              const char *system);

/* Reads such an object back, and skips what is invalid. Only --api on the command line sends a chat
 * to a new host: a local chat stays local, and a configured server other than the chat's own is an
 * error, which leaves `choice` unchanged. */
bool model_choice_restore(struct model_choice *choice, const json_t *saved,
                          enum option_source source, struct error *error);
