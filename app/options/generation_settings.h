/* The generation settings in use: as /set shows and changes them, in a request, and in a saved
 * chat. Each has the name and the range of its flag. */
#pragma once

#include <jansson.h>

#include "app/options/option_value.h"

/* The flag and the name of a setting of /set, or null past the last. */
const char *settings_flag(size_t index);
const char *settings_name(size_t index);

/* Splits "NAME VALUE" or "NAME = VALUE". Appends the name as a flag, and returns the value. */
struct span settings_split(struct span line, struct buffer *flag);

/* The two halves of /set with "", "NAME" or "NAME VALUE". The first stores the value, if there is
 * one; the second appends a line for each setting concerned. */
bool settings_change(struct generation_settings *settings, struct span argument,
                     struct error *error);
bool settings_show(const struct generation_settings *settings, const struct engine_info *model,
                   struct span argument, struct buffer *shown, struct error *error);

/* Leaves one setting to the model again, as if nothing had set it. */
void generation_reset(struct generation_settings *settings, const char *flag);

/* Unsets what `source` has set, so that another model's defaults can be applied. */
void generation_unset(struct generation_settings *settings, enum option_source source);

/* A budget of 0 decides first; then --reasoning, an effort of none, and enable_thinking among the
 * template's variables. */
enum thinking generation_thinking(const struct generation_settings *settings);

/* A request with these settings, which it points into. Sampling that was not set is the model's
 * own. */
struct engine_request generation_request(const struct generation_settings *settings,
                                         const struct engine_info *model);

/* Replaces the list with a JSON array of texts, taken as they are. Null is an empty one. */
bool generation_read_stops(const json_t *stops, struct stop_list *list, struct error *error);

/* Adds the settings to a JSON object as strings, and reads them back. Invalid ones are skipped.
 * The model's own stop strings are left out, and so are its defaults that change with thinking. */
void generation_describe(const struct generation_settings *settings,
                         const struct engine_info *model, json_t *object);
void generation_restore(struct generation_settings *settings, const json_t *saved,
                        enum option_source source);
