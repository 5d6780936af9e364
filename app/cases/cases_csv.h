/* Cases from CSV, as spreadsheets save it. */
#pragma once

#include "app/cases/cases.h"

/* `text` is UTF-8 with LF, and terminated. The columns of `wanted` tell which line is the header
 * and what separates its fields. An error begins "NAME:LINE: ". */
bool cases_parse_csv(struct cases *cases, const char *text, const struct cases *wanted,
                     struct error *error);
