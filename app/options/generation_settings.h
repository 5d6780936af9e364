/* The options that /set can change, and those that a saved chat brings back. Each is named, and
 * checked, as its flag is. */
#pragma once

#include <jansson.h>

#include "app/options/options.h"
#include "engine/base/buffer.h"

/* The name of a setting of /set, or null past the last. */
const char *settings_name(size_t index);

/* Splits "NAME VALUE" or "NAME = VALUE". Appends the name as a flag, and returns the value. */
struct span settings_split(struct span line, struct buffer *flag);

/* Obeys "", "NAME" or "NAME VALUE", and appends a line for each setting that it concerns. */
bool settings_command(struct options *options, const struct engine_info *model,
                      struct span argument, struct buffer *shown, struct error *error);

/* An object of strings: the settings, what it takes to load the model again, the "system" prompt,
 * and the model's "name", "identity" and "server". Never a server's URL or key. */
json_t *settings_describe(const struct options *options, const struct engine_info *model,
                          const char *system);

/* Offers the model and the settings in such an object, and `options` may then point into it. What
 * is not valid is passed over. Only --api on the command line sends a chat to a host that is new to
 * it: a local chat stays local, and a configured server other than the chat's own is an error,
 * which leaves `options` untouched. */
bool settings_resume(struct options *options, const json_t *saved, enum option_source source,
                     struct error *error);

/* Clears what suits only the model that the options name, unless a stronger source set it. */
void settings_forget_model(struct options *options, enum option_source source);

bool settings_load_same_model(const struct options *one, const struct options *other);
