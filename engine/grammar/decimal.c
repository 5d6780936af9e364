#include "engine/grammar/decimal.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/grammar/grammar_limits.h"

enum {
    DIGITS_MAX = GRAMMAR_INTEGER_DIGITS_MAX + GRAMMAR_FRACTION_DIGITS_MAX,
    EXPONENT_MAX = 100 * 1000, /* far past every double */
    TEXT_MAX = 64,
};

_Static_assert(GRAMMAR_INTEGER_DIGITS_MAX == 20 && GRAMMAR_FRACTION_DIGITS_MAX == 18,
               "FIXED_ONE and FIXED_MAX follow from these");

static fixed_point power_of_ten(int exponent)
{
    fixed_point power = 1;
    while (exponent-- > 0)
        power *= 10;
    return power;
}

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static int parse_exponent(const char *at, const char *end)
{
    if (at == end || (*at != 'e' && *at != 'E') || ++at == end)
        return 0;
    int sign = *at == '-' ? -1 : 1, value = 0;
    for (at += *at == '-' || *at == '+'; at < end && is_digit(*at); at++)
        value = value < EXPONENT_MAX ? 10 * value + (*at - '0') : value;
    return sign * value;
}

struct decimal decimal_parse(struct span text)
{
    const char *at = text.data, *end = at + text.size;
    struct decimal decimal = {.is_negative = at < end && *at == '-'};
    bool in_fraction = false;
    int zeros = 0; /* since the last digit that was kept */
    for (at += decimal.is_negative; at < end && (is_digit(*at) || *at == '.'); at++) {
        decimal.exponent -= in_fraction;
        if (*at == '.') {
            in_fraction = true;
        } else if (*at == '0' || decimal.length + zeros >= DIGITS_MAX) {
            decimal.is_truncated |= *at != '0';
            zeros += decimal.length > 0;
        } else {
            decimal.digits = decimal.digits * power_of_ten(zeros + 1) + (*at - '0');
            decimal.length += zeros + 1;
            zeros = 0;
        }
    }
    decimal.exponent += zeros + parse_exponent(at, end);
    return decimal.digits == 0 ? (struct decimal){0} : decimal;
}

struct decimal decimal_of_double(double value)
{
    char printed[TEXT_MAX], text[TEXT_MAX];
    int decimals = DBL_DIG - 1;
    do
        snprintf(printed, sizeof printed, "%.*e", decimals, fabs(value));
    while (strtod(printed, NULL) != fabs(value) && ++decimals < DBL_DECIMAL_DIG);

    /* Leaves out the locale's decimal point. */
    const char *exponent = strrchr(printed, 'e');
    snprintf(text, sizeof text, "%s%c.%s", value < 0 ? "-" : "", printed[0], exponent - decimals);
    return decimal_parse(span_of(text));
}

double decimal_to_double(struct decimal decimal)
{
    const fixed_point half = 10 * FIXED_ONE; /* 19 digits */
    char text[TEXT_MAX];
    snprintf(text, sizeof text, "%s%" PRIu64 "%019" PRIu64 "e%d", decimal.is_negative ? "-" : "",
             (uint64_t)(decimal.digits / half), (uint64_t)(decimal.digits % half),
             decimal.exponent);
    return strtod(text, NULL);
}

bool decimal_to_fixed(struct decimal decimal, fixed_point *value)
{
    int shift = decimal.exponent + GRAMMAR_FRACTION_DIGITS_MAX;
    bool fits = decimal.length + shift <= DIGITS_MAX;
    if (!fits)
        *value = FIXED_MAX;
    else if (shift >= 0)
        *value = decimal.digits * power_of_ten(shift);
    else
        *value = -shift < decimal.length ? decimal.digits / power_of_ten(-shift) : 0;
    if (decimal.is_negative)
        *value = -*value;
    return fits && shift >= 0 && !decimal.is_truncated;
}

double fixed_to_double(fixed_point value)
{
    return decimal_to_double((struct decimal){.digits = value < 0 ? -value : value,
                                              .exponent = -GRAMMAR_FRACTION_DIGITS_MAX,
                                              .is_negative = value < 0});
}

/* Two such decimals never round to the same double. */
static bool survives_as_double(struct decimal decimal)
{
    return decimal.length <= DBL_DIG && abs(decimal.exponent) < DBL_MAX_10_EXP - DBL_DIG &&
           !decimal.is_truncated;
}

bool decimal_same(struct decimal a, struct decimal b)
{
    if (!survives_as_double(a) || !survives_as_double(b))
        return decimal_to_double(a) == decimal_to_double(b);
    return a.digits == b.digits && a.exponent == b.exponent && a.is_negative == b.is_negative;
}
