/* The file of a profile, a trace or a page. Errors name it. */
#pragma once

#include "engine/base/buffer.h"

/* Whether a file could be written at this path. It creates nothing. */
bool output_is_possible(const char *path, struct error *error);

/* A failure leaves an earlier file as it was, unless it can only be written in place, as a pipe, a
 * device or a link is. A buffer that has failed is an error. */
bool output_write(const char *path, const struct buffer *text, struct error *error);
