#include "engine/template/operators.h"

#include "engine/template/print.h"

static struct value equal(struct sandbox *sandbox, struct value left, struct value right)
{
    return value_boolean(value_equals(sandbox, left, right));
}

static struct value unequal(struct sandbox *sandbox, struct value left, struct value right)
{
    return value_boolean(!value_equals(sandbox, left, right));
}

static struct value less(struct sandbox *sandbox, struct value left, struct value right)
{
    return value_boolean(value_compare(sandbox, left, right) < 0);
}

static struct value at_most(struct sandbox *sandbox, struct value left, struct value right)
{
    return value_boolean(value_compare(sandbox, left, right) <= 0);
}

static struct value greater(struct sandbox *sandbox, struct value left, struct value right)
{
    return value_boolean(value_compare(sandbox, left, right) > 0);
}

static struct value at_least(struct sandbox *sandbox, struct value left, struct value right)
{
    return value_boolean(value_compare(sandbox, left, right) >= 0);
}

static struct value within(struct sandbox *sandbox, struct value item, struct value container)
{
    if (container.kind == VALUE_STRING)
        return value_boolean(string_find(sandbox, container.string,
                                         value_require_string(sandbox, item),
                                         0) != STRING_NOT_FOUND);
    struct list items = value_items(sandbox, container);
    for (size_t i = 0; i < items.count; i++)
        if (value_equals(sandbox, list_at(sandbox, items, i), item))
            return value_boolean(true);
    return value_boolean(false);
}

static void require_numbers(struct sandbox *sandbox, const char *verb, struct value left,
                            struct value right)
{
    value_require_defined(sandbox, left);
    value_require_defined(sandbox, right);
    if (!value_is_number(left) || !value_is_number(right))
        sandbox_fail(sandbox, "cannot %s %s and %s", verb, value_kind_name(left),
                     value_kind_name(right));
}

static _Noreturn void fail_overflow(struct sandbox *sandbox)
{
    sandbox_fail(sandbox, "the result does not fit in 64 bits");
}

static struct value concatenate(struct sandbox *sandbox, struct value left, struct value right)
{
    struct string joined = print_text(sandbox, left);
    string_append(sandbox, &joined, print_text(sandbox, right));
    return value_string(joined);
}

static void append_items(struct sandbox *sandbox, struct list *list, struct list items)
{
    for (size_t i = 0; i < items.count; i++)
        list_append(sandbox, list, list_at(sandbox, items, i));
}

static struct value add(struct sandbox *sandbox, struct value left, struct value right)
{
    if (left.kind == VALUE_STRING && right.kind == VALUE_STRING)
        return concatenate(sandbox, left, right);
    if (left.kind == right.kind && value_has_list(left)) {
        struct list joined = {0};
        append_items(sandbox, &joined, left.list);
        append_items(sandbox, &joined, right.list);
        return value_list(left.kind, joined);
    }
    require_numbers(sandbox, "add", left, right);
    int64_t sum;
    if (__builtin_add_overflow(left.integer, right.integer, &sum))
        fail_overflow(sandbox);
    return value_integer(sum);
}

static struct value subtract(struct sandbox *sandbox, struct value left, struct value right)
{
    require_numbers(sandbox, "subtract", left, right);
    int64_t difference;
    if (__builtin_sub_overflow(left.integer, right.integer, &difference))
        fail_overflow(sandbox);
    return value_integer(difference);
}

static struct value repeat(struct sandbox *sandbox, struct value sequence, int64_t times)
{
    bool is_string = sequence.kind == VALUE_STRING;
    struct string string = string_empty();
    struct list list = {0};
    for (int64_t i = 0; i < times; i++) {
        sandbox_spend(sandbox, 1);
        if (is_string)
            string_append(sandbox, &string, sequence.string);
        else
            append_items(sandbox, &list, sequence.list);
    }
    return is_string ? value_string(string) : value_list(sequence.kind, list);
}

static struct value multiply(struct sandbox *sandbox, struct value left, struct value right)
{
    if (value_is_number(left) && !value_is_number(right))
        return multiply(sandbox, right, left);
    if ((left.kind == VALUE_STRING || value_has_list(left)) && value_is_number(right))
        return repeat(sandbox, left, right.integer);
    require_numbers(sandbox, "multiply", left, right);
    int64_t product;
    if (__builtin_mul_overflow(left.integer, right.integer, &product))
        fail_overflow(sandbox);
    return value_integer(product);
}

/* Python rounds a quotient down where C rounds it toward zero. True if they differ here. */
static bool check_division(struct sandbox *sandbox, struct value left, struct value right)
{
    require_numbers(sandbox, "divide", left, right);
    if (right.integer == 0)
        sandbox_fail(sandbox, "division by zero");
    if (left.integer == INT64_MIN && right.integer == -1)
        fail_overflow(sandbox);
    return left.integer % right.integer != 0 && (left.integer < 0) != (right.integer < 0);
}

static struct value floor_divide(struct sandbox *sandbox, struct value left, struct value right)
{
    bool differs = check_division(sandbox, left, right);
    return value_integer(left.integer / right.integer - differs);
}

static struct value modulo(struct sandbox *sandbox, struct value left, struct value right)
{
    if (left.kind == VALUE_STRING)
        sandbox_fail(sandbox, "formatting a string with '%%' is not supported");
    bool differs = check_division(sandbox, left, right);
    return value_integer(left.integer % right.integer + (differs ? right.integer : 0));
}

static struct value divide(struct sandbox *sandbox, struct value left, struct value right)
{
    require_numbers(sandbox, "divide", left, right);
    sandbox_fail(sandbox, "'/' gives a float, and floats are not supported; '//' is");
}

const struct operation *operation_find(struct span symbol)
{
    static const struct operation operations[] = {
        {"==", PRECEDENCE_COMPARISON, equal},     {"!=", PRECEDENCE_COMPARISON, unequal},
        {"<", PRECEDENCE_COMPARISON, less},       {"<=", PRECEDENCE_COMPARISON, at_most},
        {">", PRECEDENCE_COMPARISON, greater},    {">=", PRECEDENCE_COMPARISON, at_least},
        {"in", PRECEDENCE_COMPARISON, within},    {"+", PRECEDENCE_SUM, add},
        {"-", PRECEDENCE_SUM, subtract},          {"~", PRECEDENCE_CONCATENATION, concatenate},
        {"*", PRECEDENCE_PRODUCT, multiply},      {"/", PRECEDENCE_PRODUCT, divide},
        {"//", PRECEDENCE_PRODUCT, floor_divide}, {"%", PRECEDENCE_PRODUCT, modulo},
    };
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        if (span_equals(symbol, operations[i].symbol))
            return &operations[i];
    return NULL;
}
