/* The filters that make numbers. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/template/builtin.h"
#include "engine/template/number.h"

enum {
    ROUND_DECIMALS_MAX = 40,
};

static struct span trimmed_subject(const struct call *call)
{
    return string_span(string_strip(call->sandbox, call->subject.string, STRING_BOTH_ENDS, NULL));
}

/* Undefined unless the subject is a number or a string that parses as one. */
static struct value subject_as_real(const struct call *call)
{
    value_require_defined(call->sandbox, call->subject);
    if (call->subject.kind == VALUE_STRING)
        return number_read_real(trimmed_subject(call));
    return value_is_number(call->subject) ? value_real(value_as_real(call->subject))
                                          : (struct value){0};
}

static struct value to_real(const struct call *call)
{
    return value_or(subject_as_real(call), value_or(call->arguments[0], value_real(0)));
}

static struct value to_integer(const struct call *call)
{
    if (value_is_integral(call->subject))
        return value_integer(call->subject.integer);
    int64_t base =
        value_require_integer(call->sandbox, value_or(call->arguments[1], value_integer(10)));
    if (call->subject.kind == VALUE_STRING && base >= 0 && base <= 36) {
        struct value integer = number_read_integer(trimmed_subject(call), (int)base);
        if (value_is_given(integer))
            return integer;
    }
    struct value real = subject_as_real(call);
    return value_is_given(real) ? number_truncate(call->sandbox, real.real)
                                : value_or(call->arguments[0], value_integer(0));
}

static struct value absolute(const struct call *call)
{
    int64_t sign = value_require_real(call->sandbox, call->subject) < 0 ? -1 : 1;
    return number_multiply(call->sandbox, call->subject, value_integer(sign));
}

/* Printing rounds the float's exact value, as Python does; scaling it first would not. */
static double round_to_nearest(double real, int decimals)
{
    if (decimals < 0)
        return nearbyint(real / pow(10, -decimals)) * pow(10, -decimals);
    char text[400];
    snprintf(text, sizeof text, "%.*f", decimals, real);
    return strtod(text, NULL);
}

static struct value round_number(const struct call *call)
{
    struct sandbox *sandbox = call->sandbox;
    double real = value_require_real(sandbox, call->subject);
    int64_t decimals =
        value_require_integer(sandbox, value_or(call->arguments[0], value_integer(0)));
    if (decimals < -ROUND_DECIMALS_MAX || decimals > ROUND_DECIMALS_MAX)
        sandbox_fail(sandbox, "'round' takes %d decimals at most", ROUND_DECIMALS_MAX);
    struct span method = value_is_given(call->arguments[1])
                             ? string_span(value_require_string(sandbox, call->arguments[1]))
                             : span_of("common");
    double scale = pow(10, (double)decimals);
    if (span_equals(method, "ceil"))
        return number_of_real(sandbox, ceil(real * scale) / scale);
    if (span_equals(method, "floor"))
        return number_of_real(sandbox, floor(real * scale) / scale);
    if (!span_equals(method, "common"))
        sandbox_fail(sandbox, "the method of 'round' is common, ceil or floor");
    sandbox_spend(sandbox, NUMBER_PRINT_STEPS);
    real = round_to_nearest(real, (int)decimals);
    return value_is_integral(call->subject) ? number_truncate(sandbox, real)
                                            : number_of_real(sandbox, real);
}

const struct builtin number_builtins[] = {
    {"float", to_real, USE_FILTER, .parameters = {"default"}},
    {"int", to_integer, USE_FILTER, .parameters = {"default", "base"}},
    {"abs", absolute, .uses = USE_FILTER},
    {"round", round_number, USE_FILTER, .parameters = {"precision", "method"}},
    {0},
};
