/* Reads a file of cases, in whichever form and encoding it has. */
#pragma once

#include "app/cases/cases.h"

/* Fills zeroed cases, which must be freed even if this fails. `wanted` has only the columns that
 * the scripts use. The matching columns get `is_used`. The path "-" is standard input. */
bool cases_read(struct cases *cases, const char *path, const struct cases *wanted,
                struct error *error);

/* The same for the bytes of the file `cases->name`, which it changes. */
bool cases_parse(struct cases *cases, struct buffer *bytes, const struct cases *wanted,
                 struct error *error);
