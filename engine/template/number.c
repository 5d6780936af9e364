#include "engine/template/number.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    DIGITS_MAX = 400, /* enough for any float that is written out in full */
    FIXED_EXPONENT_MIN = -4,
    FIXED_EXPONENT_MAX = 15,
};

/* Copies the text without its underscores. False unless it has only `allowed` characters. */
static bool copy_digits(struct span text, const char *allowed, char digits[static DIGITS_MAX + 1])
{
    size_t size = 0;
    for (size_t i = 0; i < text.size && text.size <= DIGITS_MAX; i++)
        if (text.data[i] != '_')
            digits[size++] = (char)tolower((unsigned char)text.data[i]);
    digits[size] = '\0';
    return size > 0 && strspn(digits, allowed) == size;
}

struct value number_read_integer(struct span text, int base)
{
    static const struct {
        const char *prefix;
        int base;
    } prefixes[] = {{"0x", 16}, {"0o", 8}, {"0b", 2}};
    char digits[DIGITS_MAX + 1], *start = digits, *end = digits;
    if (!copy_digits(text, "+-0123456789abcdefghijklmnopqrstuvwxyz", digits))
        return (struct value){0};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (strncmp(digits, prefixes[i].prefix, 2) == 0 &&
            (base == 0 || base == prefixes[i].base)) {
            base = prefixes[i].base;
            start += 2;
        }
    }
    errno = 0;
    int64_t integer = strtoll(start, &end, base == 0 ? 10 : base);
    return errno == 0 && end > start && !*end ? value_integer(integer) : (struct value){0};
}

struct value number_read_real(struct span text)
{
    char digits[DIGITS_MAX + 1], *end;
    if (!copy_digits(text, "+-0123456789.e", digits))
        return (struct value){0};
    double real = strtod(digits, &end);
    return !*end && isfinite(real) ? value_real(real) : (struct value){0};
}

struct number_text number_write_real(double real)
{
    struct number_text out;
    int decimals = 0;
    for (;; decimals++) {
        snprintf(out.text, sizeof out.text, "%.*e", decimals, real);
        if (decimals == DBL_DECIMAL_DIG - 1 || strtod(out.text, NULL) == real)
            break;
    }
    int exponent = (int)strtol(strchr(out.text, 'e') + 1, NULL, 10);
    if (exponent >= FIXED_EXPONENT_MIN && exponent <= FIXED_EXPONENT_MAX)
        snprintf(out.text, sizeof out.text, "%.*f", decimals > exponent ? decimals - exponent : 1,
                 real);
    return out;
}

static _Noreturn void fail_overflow(struct sandbox *sandbox)
{
    sandbox_fail(sandbox, "the result does not fit in 64 bits");
}

struct value number_of_real(struct sandbox *sandbox, double real)
{
    if (!isfinite(real))
        sandbox_fail(sandbox, "the result is not a finite number");
    return value_real(real);
}

struct value number_truncate(struct sandbox *sandbox, double real)
{
    if (fabs(real) >= 0x1p63)
        fail_overflow(sandbox);
    return value_integer((int64_t)real);
}

/* Fails unless both are numbers. */
static bool are_integral(struct sandbox *sandbox, const char *verb, struct value left,
                         struct value right)
{
    value_require_defined(sandbox, left);
    value_require_defined(sandbox, right);
    if (!value_is_number(left) || !value_is_number(right))
        sandbox_fail(sandbox, "cannot %s %s and %s", verb, value_kind_name(left),
                     value_kind_name(right));
    return value_is_integral(left) && value_is_integral(right);
}

#define CHECKED_OPERATION(name, verb, symbol, overflows)                                     \
    struct value name(struct sandbox *sandbox, struct value left, struct value right)        \
    {                                                                                        \
        if (!are_integral(sandbox, verb, left, right))                                       \
            return number_of_real(sandbox, value_as_real(left) symbol value_as_real(right)); \
        int64_t result;                                                                      \
        if (overflows(left.integer, right.integer, &result))                                 \
            fail_overflow(sandbox);                                                          \
        return value_integer(result);                                                        \
    }

CHECKED_OPERATION(number_add, "add", +, __builtin_add_overflow)
CHECKED_OPERATION(number_subtract, "subtract", -, __builtin_sub_overflow)
CHECKED_OPERATION(number_multiply, "multiply", *, __builtin_mul_overflow)

static bool check_division(struct sandbox *sandbox, struct value left, struct value right)
{
    bool whole = are_integral(sandbox, "divide", left, right);
    if (!value_is_true(right))
        sandbox_fail(sandbox, "division by zero");
    if (whole && left.integer == INT64_MIN && right.integer == -1)
        fail_overflow(sandbox);
    return whole;
}

struct value number_divide(struct sandbox *sandbox, struct value left, struct value right)
{
    check_division(sandbox, left, right);
    return number_of_real(sandbox, value_as_real(left) / value_as_real(right));
}

/* Python's remainder has the sign of the divisor, where C's has that of the dividend. */
struct value number_modulo(struct sandbox *sandbox, struct value left, struct value right)
{
    if (check_division(sandbox, left, right)) {
        int64_t rest = left.integer % right.integer;
        return value_integer(rest != 0 && (rest < 0) != (right.integer < 0) ? rest + right.integer
                                                                            : rest);
    }
    double divisor = value_as_real(right), rest = fmod(value_as_real(left), divisor);
    return value_real(
        copysign(rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest, divisor));
}

struct value number_floor_divide(struct sandbox *sandbox, struct value left, struct value right)
{
    struct value rest = number_modulo(sandbox, left, right);
    if (rest.kind == VALUE_INTEGER)
        return value_integer(left.integer / right.integer -
                             (rest.integer != left.integer % right.integer));
    return number_of_real(sandbox, round((value_as_real(left) - rest.real) / value_as_real(right)));
}

struct value number_power(struct sandbox *sandbox, struct value left, struct value right)
{
    if (!are_integral(sandbox, "take a power of", left, right) || right.integer < 0)
        return number_of_real(sandbox, pow(value_as_real(left), value_as_real(right)));
    struct value power = value_integer(1);
    for (int64_t i = 0; i < right.integer; i++) {
        sandbox_spend(sandbox, 1);
        power = number_multiply(sandbox, power, left);
    }
    return power;
}
