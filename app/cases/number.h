/* Numbers as people write them: with a decimal point or comma, and with or without groups of
 * thousands. Nothing here depends on the locale. */
#pragma once

#include "engine/base/common.h"
#include "engine/base/error.h"

struct written_number {
    long double value; /* so that a 64-bit integer is exact */
    char plain[64];    /* its digits as JSON would have them */
};

/* '.' or ',' if the text is a number only with that decimal mark; otherwise zero. */
char number_decimal_mark(struct span text);

/* Reads a text that is one number. `mark` is the decimal mark, or zero if that is not known: 1.234
 * then has a decimal point, and 1,234 is refused. */
bool number_parse(struct span text, char mark, struct written_number *number, struct error *error);

/* Finds the last number in prose, where 1,234 is an integer. False if there is none. */
bool number_find_last(struct span text, struct written_number *number);
