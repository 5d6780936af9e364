#include "engine/template/builtins.h"

#include "engine/template/access.h"
#include "engine/template/operators.h"

enum { LOOKUP_STEPS = 20 };

/* select and map treat none, or any other false value, as an empty list. */
static struct list subject_items_if_any(const struct call *call)
{
    return value_is_true(call->subject) ? value_items(call->sandbox, call->subject)
                                        : (struct list){0};
}

/* Removes and returns the first argument, which names a filter or a test. */
static struct span take_name(struct sandbox *sandbox, struct arguments *arguments)
{
    struct list *positional = &arguments->positional;
    struct string name = value_require_string(sandbox, positional->items[0]);
    *positional = (struct list){.items = positional->items + 1, .count = positional->count - 1};
    return string_span(name);
}

/* Keeps the items whose test result is the variant. selectattr and rejectattr name an attribute. */
static struct value select_items(const struct call *call)
{
    struct sandbox *sandbox = call->sandbox;
    struct arguments rest = call->rest;
    bool has_test = rest.positional.count > 0;
    struct span test = has_test ? take_name(sandbox, &rest) : span_of("");
    struct list items = subject_items_if_any(call);
    struct list kept = {0};
    for (size_t i = 0; i < items.count; i++) {
        struct value item = list_at(sandbox, items, i);
        struct value tested = access_path(sandbox, item, call->arguments[0]);
        bool passes = has_test ? builtin_test(sandbox, test, tested, rest) : value_is_true(tested);
        if (passes == call->variant)
            list_append(sandbox, &kept, item);
    }
    return value_list(VALUE_GENERATOR, kept);
}

/* map(attribute=..., default=...), for one item. */
static struct value map_attribute(const struct call *call)
{
    value_require_defined(call->sandbox, call->arguments[0]);
    struct value found = access_path(call->sandbox, call->subject, call->arguments[0]);
    bool missing = found.kind == VALUE_UNDEFINED && value_is_given(call->arguments[1]);
    return missing ? call->arguments[1] : found;
}

static struct value map(const struct call *call)
{
    static const struct builtin by_attribute = {"map", map_attribute,
                                                .parameters = {"attribute", "default"}};
    struct sandbox *sandbox = call->sandbox;
    struct arguments rest = call->rest;
    bool has_filter = rest.positional.count > 0;
    struct span filter = has_filter ? take_name(sandbox, &rest) : span_of("");
    struct list items = subject_items_if_any(call);
    struct list mapped = {0};
    for (size_t i = 0; i < items.count; i++) {
        struct value item = list_at(sandbox, items, i);
        list_append(sandbox, &mapped,
                    has_filter ? builtin_filter(sandbox, filter, item, rest)
                               : builtin_call(sandbox, &by_attribute, item, rest));
    }
    return value_list(VALUE_GENERATOR, mapped);
}

/* The filters that call other filters or tests. */
static const struct builtin higher_order_builtins[] = {
    {"select", select_items, USE_FILTER, true, .takes_rest = true},
    {"reject", select_items, USE_FILTER, false, .takes_rest = true},
    {"selectattr", select_items, USE_FILTER, true, .takes_rest = true, .parameters = {"attribute"}},
    {"rejectattr", select_items, USE_FILTER, false, .takes_rest = true,
     .parameters = {"attribute"}},
    {"map", map, USE_FILTER, .takes_rest = true},
    {0},
};

const struct builtin *builtin_find(enum builtin_use use, struct span name)
{
    static const struct builtin *const tables[] = {
        test_builtins,         text_builtins,   collection_builtins, letter_builtins,
        higher_order_builtins, number_builtins, function_builtins};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct builtin *builtin = tables[i]; builtin->name; builtin++)
            if ((builtin->uses & use) && span_equals(name, builtin->name))
                return builtin;
    return NULL;
}

static void bind_named(struct call *call, const struct builtin *builtin, struct value name,
                       struct value value)
{
    for (size_t i = 0; i < PARAMETER_MAX && builtin->parameters[i]; i++) {
        if (span_equals(string_span(name.string), builtin->parameters[i])) {
            call->arguments[i] = value;
            return;
        }
    }
    if (!builtin->takes_rest)
        sandbox_fail(call->sandbox, "'%s' has no parameter '%.*s'", builtin->name,
                     STRING_ARGUMENTS(name.string));
    dict_set(call->sandbox, &call->rest.named, name, value);
}

struct value builtin_call(struct sandbox *sandbox, const struct builtin *builtin,
                          struct value subject, struct arguments arguments)
{
    struct call call = {.sandbox = sandbox, .subject = subject, .variant = builtin->variant};
    for (size_t i = 0; i < arguments.positional.count; i++) {
        if (i < PARAMETER_MAX && builtin->parameters[i])
            call.arguments[i] = arguments.positional.items[i];
        else if (builtin->takes_rest)
            list_append(sandbox, &call.rest.positional, arguments.positional.items[i]);
        else
            sandbox_fail(sandbox, "too many arguments for '%s'", builtin->name);
    }
    for (size_t i = 0; i < arguments.named.keys.count; i++)
        bind_named(&call, builtin, arguments.named.keys.items[i], arguments.named.values.items[i]);
    sandbox_spend(sandbox, LOOKUP_STEPS);
    sandbox_enter(sandbox); /* map calls filters, map among them */
    struct value result = builtin->run(&call);
    sandbox_leave(sandbox);
    return result;
}

struct value builtin_filter(struct sandbox *sandbox, struct span name, struct value subject,
                            struct arguments arguments)
{
    const struct builtin *filter = builtin_find(USE_FILTER, name);
    if (!filter)
        sandbox_fail(sandbox, "the filter '%.*s' is not supported", SPAN_ARGUMENTS(name));
    return builtin_call(sandbox, filter, subject, arguments);
}

/* Every comparison is a test too, under its symbol and under these names. Null for other tests. */
static const struct operation *find_comparison(struct span name)
{
    static const char *const aliases[][2] = {
        {"eq", "=="}, {"equalto", "=="}, {"ne", "!="},         {"lt", "<"},  {"lessthan", "<"},
        {"le", "<="}, {"gt", ">"},       {"greaterthan", ">"}, {"ge", ">="},
    };
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (span_equals(name, aliases[i][0]))
            name = span_of(aliases[i][1]);
    const struct operation *operation = operation_find(name);
    return operation && operation->precedence == PRECEDENCE_COMPARISON ? operation : NULL;
}

bool builtin_test(struct sandbox *sandbox, struct span name, struct value subject,
                  struct arguments arguments)
{
    const struct builtin *test = builtin_find(USE_TEST, name);
    if (test)
        return value_is_true(builtin_call(sandbox, test, subject, arguments));
    const struct operation *comparison = find_comparison(name);
    if (!comparison)
        sandbox_fail(sandbox, "the test '%.*s' is not supported", SPAN_ARGUMENTS(name));
    if (arguments.positional.count != 1 || arguments.named.keys.count > 0)
        sandbox_fail(sandbox, "the test '%.*s' takes one argument", SPAN_ARGUMENTS(name));
    sandbox_spend(sandbox, LOOKUP_STEPS);
    return value_is_true(comparison->apply(sandbox, subject, arguments.positional.items[0]));
}

struct value builtin_method(struct sandbox *sandbox, struct span name, struct value subject,
                            struct arguments arguments)
{
    value_require_defined(sandbox, subject);
    const struct builtin *method = NULL;
    if (subject.kind == VALUE_STRING)
        method = builtin_find(USE_STRING_METHOD, name);
    else if (subject.kind == VALUE_DICT)
        method = builtin_find(USE_DICT_METHOD, name);
    else if (subject.kind == VALUE_LIST || subject.kind == VALUE_TUPLE)
        method = builtin_find(USE_LIST_METHOD, name);
    else if (subject.kind == VALUE_LOOP)
        method = builtin_find(USE_LOOP_METHOD, name);
    if (!method)
        sandbox_fail(sandbox, "the method '%.*s' of %s is not supported", SPAN_ARGUMENTS(name),
                     value_kind_name(subject));
    return builtin_call(sandbox, method, subject, arguments);
}
