/* The tests that may follow `is`, other than comparisons. */
#include "engine/template/builtin.h"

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
KIND_TEST(is_real, subject.kind == VALUE_REAL)
KIND_TEST(is_number, value_is_number(subject))
KIND_TEST(is_markup, subject.is_markup)
KIND_TEST(is_callable, subject.kind == VALUE_MACRO || subject.kind == VALUE_FUNCTION ||
                           subject.kind == VALUE_LOOP || subject.kind == VALUE_UNDEFINED)
KIND_TEST(is_string, subject.kind == VALUE_STRING)
KIND_TEST(is_mapping, subject.kind == VALUE_DICT)

/* To Jinja, strings, dictionaries and even undefined values are iterable, and sequences too. */
KIND_TEST(is_iterable, value_has_list(subject) || subject.kind == VALUE_STRING ||
                           subject.kind == VALUE_DICT || subject.kind == VALUE_UNDEFINED)
KIND_TEST(is_sequence, subject.kind != VALUE_GENERATOR && value_is_true(is_iterable(call)))

/* Templates use sameas only on none, true and false, for which identity is equality. */
static struct value is_same(const struct call *call)
{
    return value_boolean(call->subject.kind == call->arguments[0].kind &&
                         value_equals(call->sandbox, call->subject, call->arguments[0]));
}

static struct value has_parity(const struct call *call)
{
    return value_boolean((value_require_integer(call->sandbox, call->subject) % 2 != 0) ==
                         call->variant);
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
    {"defined", is_defined, .uses = USE_TEST},
    {"undefined", is_undefined, .uses = USE_TEST},
    {"none", is_none, .uses = USE_TEST},
    {"boolean", is_boolean, .uses = USE_TEST},
    {"true", is_true, .uses = USE_TEST},
    {"false", is_false, .uses = USE_TEST},
    {"integer", is_integer, .uses = USE_TEST},
    {"float", is_real, .uses = USE_TEST},
    {"escaped", is_markup, .uses = USE_TEST},
    {"callable", is_callable, .uses = USE_TEST},
    {"sameas", is_same, USE_TEST, .parameters = {"other"}},
    {"number", is_number, .uses = USE_TEST},
    {"string", is_string, .uses = USE_TEST},
    {"mapping", is_mapping, .uses = USE_TEST},
    {"iterable", is_iterable, .uses = USE_TEST},
    {"sequence", is_sequence, .uses = USE_TEST},
    {"odd", has_parity, USE_TEST, .variant = 1},
    {"even", has_parity, USE_TEST, .variant = 0},
    {"divisibleby", is_divisible, USE_TEST, .parameters = {"num"}},
    {0},
};
