/* The user's defaults: a file of lines "NAME = VALUE", where a name is a long flag of the chat. */
#pragma once

#include "app/options/options.h"
#include "engine/base/buffer.h"

/* Offers what the file holds, if there is one; flags win. `options` then points into `kept`, an
 * empty buffer that the caller frees. */
bool config_apply(struct options *options, struct buffer *kept, struct error *error);

/* The same for a text as file_read_text gives it. An error begins with the line. */
bool config_parse(struct options *options, const char *text, struct buffer *kept,
                  struct error *error);
