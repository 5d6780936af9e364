/* Cases from JSON Lines, or from one JSON array: an object for each. */
#pragma once

#include "app/cases/cases.h"

/* `text` is UTF-8. A string's value is its text and null is empty. Any other value is its JSON as
 * the file spells it, so 1.50 stays 1.50. An error begins "NAME:LINE: ". */
bool cases_parse_json(struct cases *cases, struct span text, struct error *error);
