/* JSON's numbers as exact decimals, and the fixed-point type in which a reply's numbers are
 * checked. Nothing here depends on the locale. */
#pragma once

#include <stdint.h>

#include "engine/base/common.h"

/* In units of the last decimal place that a reply may use. */
__extension__ typedef __int128 fixed_point;

#define FIXED_ONE ((fixed_point)1000000000000000000)
#define FIXED_MAX (100 * FIXED_ONE * FIXED_ONE - 1)

/* digits * 10^exponent */
struct decimal {
    fixed_point digits; /* not negative; as parsed, with no trailing zeros */
    int length;         /* of the digits */
    int exponent;
    bool is_negative;
    bool is_truncated; /* it had more digits than fit */
};

/* Reads the number that begins the text. */
struct decimal decimal_parse(struct span text);

/* The shortest that reads back as this finite value. */
struct decimal decimal_of_double(double value);

double decimal_to_double(struct decimal decimal);

/* False if it had to be rounded toward zero, or cut to FIXED_MAX. */
bool decimal_to_fixed(struct decimal decimal, fixed_point *value);

double fixed_to_double(fixed_point value);

/* Whether they are the same number, exactly or once rounded to doubles. */
bool decimal_same(struct decimal a, struct decimal b);
