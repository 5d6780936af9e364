/* The user's defaults: a file of lines "NAME = VALUE", where a name is a long flag of the chat,
 * and of lines "alias NAME = MODEL". */
#pragma once

#include <jansson.h>

#include "app/options/options.h"
#include "engine/base/buffer.h"

/* Applies the file, if there is one; flags override it. `options` then points into `storage`, an
 * empty buffer that the caller frees. */
bool config_apply(struct options *options, struct buffer *storage, struct error *error);

/* The same for a text as file_read_text gives it. An error begins with the line. */
bool config_parse(struct options *options, const char *text, struct buffer *storage,
                  struct error *error);

/* The file's aliases alone, as aliases.h describes them. The caller releases the object. */
json_t *config_read_aliases(struct error *error);

/* The model that `name` is short for, or else `name`; null on failure. `*aliases` is null until a
 * name needs the file to be read. The result may point into it, and the caller releases it. */
const char *config_expand(const char *name, json_t **aliases, struct error *error);

/* The same for each model that the command line names. */
bool config_expand_models(struct options *options, json_t **aliases, struct error *error);
