#include "engine/template/builtins.h"

#include "engine/template/operators.h"

enum {
    LOOKUP_STEPS = 20
};

const struct builtin *builtin_find(enum builtin_use use, struct span name)
{
    static const struct builtin *const tables[] = {
        test_builtins,   text_builtins,   collection_builtins, letter_builtins,
        layout_builtins, number_builtins, function_builtins};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct builtin *builtin = tables[i]; builtin->name; builtin++)
            if ((builtin->uses & use) && span_equals(name, builtin->name))
                return builtin;
    return NULL;
}

static size_t count_parameters(const struct builtin *builtin)
{
    size_t count = 0;
    while (count < PARAMETER_MAX && builtin->parameters[count])
        count++;
    return count;
}

static void bind_positional(struct call *call, const struct builtin *builtin, struct list values)
{
    size_t count = count_parameters(builtin);
    for (size_t i = 0; i < values.count; i++) {
        if (i < count)
            call->arguments[i] = values.items[i];
        else if (builtin->takes_rest)
            list_append(call->sandbox, &call->rest.positional, values.items[i]);
        else
            sandbox_fail(call->sandbox, "too many arguments for '%s'", builtin->name);
    }
}

static void bind_named(struct call *call, const struct builtin *builtin, struct value name,
                       struct value value)
{
    for (size_t i = 0; i < count_parameters(builtin); i++) {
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
    struct call call = {.sandbox = sandbox, .subject = subject};
    bind_positional(&call, builtin, arguments.positional);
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
