/* What may follow `is`, but for the comparisons. */
#include "engine/template/builtins.h"

#define KIND_TEST(name, condition)                    \
    static struct value name(const struct call *call) \
    {                                                 \
        struct value subject = call->subject;         \
        return value_boolean(condition);              \
    }

KIND_TEST(is_defined, subject.kind != VALUE_UNDEFINED)
KIND_TEST(is_undefined, subject.kind == VALUE_UNDEFINED)
KIND_TEST(is_none, subject.kind == VALUE_NONE)
KIND_TEST(is_boolean, subject.kind == VALUE_BOOLEAN)
KIND_TEST(is_true, subject.kind == VALUE_BOOLEAN && subject.integer)
KIND_TEST(is_false, subject.kind == VALUE_BOOLEAN && !subject.integer)
KIND_TEST(is_integer, subject.kind == VALUE_INTEGER)
KIND_TEST(is_number, value_is_number(subject))
KIND_TEST(is_string, subject.kind == VALUE_STRING)
KIND_TEST(is_mapping, subject.kind == VALUE_DICT)

/* To Jinja, strings, dictionaries and even undefined values are iterable, and sequences too. */
KIND_TEST(is_iterable, value_has_list(subject) || subject.kind == VALUE_STRING ||
                           subject.kind == VALUE_DICT || subject.kind == VALUE_UNDEFINED)
KIND_TEST(is_sequence, subject.kind != VALUE_GENERATOR && value_is_true(is_iterable(call)))

static struct value is_odd(const struct call *call)
{
    return value_boolean(value_require_integer(call->sandbox, call->subject) % 2 != 0);
}

static struct value is_even(const struct call *call)
{
    return value_boolean(!value_is_true(is_odd(call)));
}

static struct value is_divisible(const struct call *call)
{
    int64_t number = value_require_integer(call->sandbox, call->subject);
    int64_t divisor = value_require_integer(call->sandbox, call->arguments[0]);
    if (divisor == 0)
        sandbox_fail(call->sandbox, "division by zero");
    return value_boolean(divisor == -1 || number % divisor == 0);
}

const struct builtin test_builtins[] = {
    {"defined", USE_TEST, .run = is_defined},
    {"undefined", USE_TEST, .run = is_undefined},
    {"none", USE_TEST, .run = is_none},
    {"boolean", USE_TEST, .run = is_boolean},
    {"true", USE_TEST, .run = is_true},
    {"false", USE_TEST, .run = is_false},
    {"integer", USE_TEST, .run = is_integer},
    {"number", USE_TEST, .run = is_number},
    {"string", USE_TEST, .run = is_string},
    {"mapping", USE_TEST, .run = is_mapping},
    {"iterable", USE_TEST, .run = is_iterable},
    {"sequence", USE_TEST, .run = is_sequence},
    {"odd", USE_TEST, .run = is_odd},
    {"even", USE_TEST, .run = is_even},
    {"divisibleby", USE_TEST, is_divisible, .parameters = {"num"}},
    {0},
};
