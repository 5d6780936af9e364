/* The user's defaults: a file of lines "NAME = VALUE", where a name is a long flag of the chat. */
#pragma once

#include "app/options/options.h"
#include "engine/base/buffer.h"

/* Applies the file, if there is one; flags override it. `options` then points into `storage`, an
 * empty buffer that the caller frees. */
bool config_apply(struct options *options, struct buffer *storage, struct error *error);

/* The same for a text as file_read_text gives it. An error begins with the line. */
bool config_parse(struct options *options, const char *text, struct buffer *storage,
                  struct error *error);
