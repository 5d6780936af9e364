#include "engine/template/operators.h"

#include "engine/template/format.h"
#include "engine/template/number.h"
#include "engine/template/print.h"

#define COMPARISON(name, condition)                                                          \
    static struct value name(struct sandbox *sandbox, struct value left, struct value right) \
    {                                                                                        \
        return value_boolean(condition);                                                     \
    }

COMPARISON(equal, value_equals(sandbox, left, right))
COMPARISON(unequal, !value_equals(sandbox, left, right))
COMPARISON(less, value_compare(sandbox, left, right) < 0)
COMPARISON(at_most, value_compare(sandbox, left, right) <= 0)
COMPARISON(greater, value_compare(sandbox, left, right) > 0)
COMPARISON(at_least, value_compare(sandbox, left, right) >= 0)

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

static struct value concatenate(struct sandbox *sandbox, struct value left, struct value right)
{
    struct string joined = print_text(sandbox, left);
    string_append(sandbox, &joined, print_text(sandbox, right));
    return value_string(joined);
}

static struct value add_markup(struct sandbox *sandbox, struct value left, struct value right)
{
    struct value joined = print_markup(sandbox, left);
    string_append(sandbox, &joined.string, print_markup(sandbox, right).string);
    return joined;
}

static void append_items(struct sandbox *sandbox, struct list *list, struct list items)
{
    for (size_t i = 0; i < items.count; i++)
        list_append(sandbox, list, list_at(sandbox, items, i));
}

static struct value add(struct sandbox *sandbox, struct value left, struct value right)
{
    if (left.kind == VALUE_STRING && right.kind == VALUE_STRING)
        return (left.is_markup || right.is_markup ? add_markup : concatenate)(sandbox, left, right);
    if (left.kind == right.kind && value_has_list(left)) {
        struct list joined = {0};
        append_items(sandbox, &joined, left.list);
        append_items(sandbox, &joined, right.list);
        return value_list(left.kind, joined);
    }
    return number_add(sandbox, left, right);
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
    if (value_is_integral(left) && !value_is_number(right))
        return multiply(sandbox, right, left);
    if ((left.kind == VALUE_STRING || value_has_list(left)) && value_is_integral(right))
        return repeat(sandbox, left, right.integer);
    return number_multiply(sandbox, left, right);
}

static struct value modulo(struct sandbox *sandbox, struct value left, struct value right)
{
    if (left.kind == VALUE_STRING)
        return value_string(format_percent(sandbox, left.string, right));
    return number_modulo(sandbox, left, right);
}

const struct operation *operation_find(struct span symbol)
{
    static const struct operation operations[] = {
        {"==", PRECEDENCE_COMPARISON, equal},
        {"!=", PRECEDENCE_COMPARISON, unequal},
        {"<", PRECEDENCE_COMPARISON, less},
        {"<=", PRECEDENCE_COMPARISON, at_most},
        {">", PRECEDENCE_COMPARISON, greater},
        {">=", PRECEDENCE_COMPARISON, at_least},
        {"in", PRECEDENCE_COMPARISON, within},
        {"+", PRECEDENCE_SUM, add},
        {"-", PRECEDENCE_SUM, number_subtract},
        {"~", PRECEDENCE_CONCATENATION, concatenate},
        {"*", PRECEDENCE_PRODUCT, multiply},
        {"/", PRECEDENCE_PRODUCT, number_divide},
        {"//", PRECEDENCE_PRODUCT, number_floor_divide},
        {"%", PRECEDENCE_PRODUCT, modulo},
        {"**", PRECEDENCE_POWER, number_power},
    };
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        if (span_equals(symbol, operations[i].symbol))
            return &operations[i];
    return NULL;
}
