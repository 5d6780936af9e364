/* Expressions. */
#include "engine/template/access.h"
#include "engine/template/interpreter.h"

static struct value look_up(const struct scope *scope, struct string name)
{
    for (; scope; scope = scope->outer) {
        const struct value *found =
            dict_find(scope->sandbox, &scope->variables, value_string(name));
        if (found)
            return *found;
    }
    const struct builtin *function = builtin_find(USE_FUNCTION, string_span(name));
    return function ? (struct value){VALUE_FUNCTION, .function = function}
                    : value_undefined(string_span(name));
}

static struct value evaluate_list(const struct scope *scope, const struct expression *node)
{
    struct list list = {0};
    for (const struct expression *item = node->items; item; item = item->next)
        list_append(scope->sandbox, &list, interpreter_evaluate(scope, item));
    return value_list(node->kind == EXPRESSION_TUPLE ? VALUE_TUPLE : VALUE_LIST, list);
}

static struct value evaluate_dict(const struct scope *scope, const struct expression *node)
{
    struct value made = value_dict(scope->sandbox, VALUE_DICT);
    for (const struct expression *item = node->items; item; item = item->next->next) {
        struct value key = interpreter_evaluate(scope, item);
        dict_set(scope->sandbox, made.dict, key, interpreter_evaluate(scope, item->next));
    }
    return made;
}

/* `and` and `or` give one of their operands, and evaluate the right one only if they must. */
static struct value evaluate_logic(const struct scope *scope, const struct expression *node)
{
    struct value left = interpreter_evaluate(scope, node->binary.left);
    bool decided = value_is_true(left) == (node->kind == EXPRESSION_OR);
    return decided ? left : interpreter_evaluate(scope, node->binary.right);
}

static struct value evaluate_binary(const struct scope *scope, const struct expression *node)
{
    struct value left = interpreter_evaluate(scope, node->binary.left);
    struct value right = interpreter_evaluate(scope, node->binary.right);
    if (node->kind == EXPRESSION_MEMBER)
        return access_member(scope->sandbox, left, right);
    return node->binary.operation->apply(scope->sandbox, left, right);
}

static struct value evaluate_slice(const struct scope *scope, const struct expression *node)
{
    struct value subject = interpreter_evaluate(scope, node->slice.subject);
    struct value start = interpreter_evaluate(scope, node->slice.start);
    struct value stop = interpreter_evaluate(scope, node->slice.stop);
    struct value step = interpreter_evaluate(scope, node->slice.step);
    return access_slice(scope->sandbox, subject, start, stop, step);
}

static struct value evaluate_conditional(const struct scope *scope, const struct expression *node)
{
    bool holds = value_is_true(interpreter_evaluate(scope, node->choice.condition));
    const struct expression *chosen = holds ? node->choice.then : node->choice.otherwise;
    return chosen ? interpreter_evaluate(scope, chosen) : (struct value){0};
}

static void spread(struct sandbox *sandbox, struct arguments *arguments, struct value value)
{
    struct list items = value_items(sandbox, value);
    for (size_t i = 0; i < items.count; i++) {
        struct value item = list_at(sandbox, items, i);
        if (value.kind == VALUE_DICT)
            dict_set(sandbox, &arguments->named, value_string(value_require_string(sandbox, item)),
                     value.dict->values.items[i]);
        else
            list_append(sandbox, &arguments->positional, item);
    }
}

static struct arguments evaluate_arguments(const struct scope *scope, const struct argument *list)
{
    struct arguments arguments = {0};
    for (const struct argument *argument = list; argument; argument = argument->next) {
        struct value value = interpreter_evaluate(scope, argument->value);
        if (argument->spreads)
            spread(scope->sandbox, &arguments, value);
        else if (argument->name.size > 0)
            dict_set(scope->sandbox, &arguments.named, value_string(argument->name), value);
        else
            list_append(scope->sandbox, &arguments.positional, value);
    }
    return arguments;
}

static struct value call_value(const struct scope *scope, struct value callee,
                               struct arguments arguments)
{
    if (callee.kind == VALUE_MACRO)
        return value_string(interpreter_call_macro(callee.macro, arguments));
    if (callee.kind == VALUE_LOOP)
        return value_string(interpreter_call_loop(callee.loop, arguments));
    if (callee.kind == VALUE_FUNCTION)
        return builtin_call(scope->sandbox, callee.function, value_integer(scope->date), arguments);
    value_require_defined(scope->sandbox, callee);
    sandbox_fail(scope->sandbox, "cannot call %s", value_kind_name(callee));
}

/* A namespace or a dictionary may hold a macro. */
static struct value call_method(const struct scope *scope, struct string name, struct value subject,
                                struct arguments arguments)
{
    struct value member = access_member(scope->sandbox, subject, value_string(name));
    if (member.kind == VALUE_MACRO)
        return call_value(scope, member, arguments);
    return builtin_method(scope->sandbox, string_span(name), subject, arguments);
}

static struct value make_macro(const struct scope *scope, const struct expression *node)
{
    struct macro *macro = sandbox_allocate(scope->sandbox, 1, sizeof *macro);
    *macro = (struct macro){node->macro, scope};
    return (struct value){VALUE_MACRO, .macro = macro};
}

static struct value evaluate_call(const struct scope *scope, const struct expression *node)
{
    struct value subject = interpreter_evaluate(scope, node->call.subject);
    struct arguments arguments = evaluate_arguments(scope, node->call.arguments);
    struct span name = string_span(node->call.name);
    switch (node->kind) {
    case EXPRESSION_METHOD:
        return call_method(scope, node->call.name, subject, arguments);
    case EXPRESSION_FILTER:
        return builtin_filter(scope->sandbox, name, subject, arguments);
    case EXPRESSION_TEST:
        return value_boolean(builtin_test(scope->sandbox, name, subject, arguments));
    default:
        return call_value(scope, subject, arguments);
    }
}

static struct value evaluate(const struct scope *scope, const struct expression *node)
{
    switch (node->kind) {
    case EXPRESSION_CONSTANT:
        return node->constant;
    case EXPRESSION_UNSUPPORTED_NUMBER:
        sandbox_fail(scope->sandbox, "the number %.*s is malformed or too large",
                     STRING_ARGUMENTS(node->name));
    case EXPRESSION_VARIABLE:
        return look_up(scope, node->name);
    case EXPRESSION_LIST:
    case EXPRESSION_TUPLE:
        return evaluate_list(scope, node);
    case EXPRESSION_DICT:
        return evaluate_dict(scope, node);
    case EXPRESSION_NOT:
        return value_boolean(!value_is_true(interpreter_evaluate(scope, node->negated)));
    case EXPRESSION_AND:
    case EXPRESSION_OR:
        return evaluate_logic(scope, node);
    case EXPRESSION_OPERATION:
    case EXPRESSION_MEMBER:
        return evaluate_binary(scope, node);
    case EXPRESSION_SLICE:
        return evaluate_slice(scope, node);
    case EXPRESSION_CONDITIONAL:
        return evaluate_conditional(scope, node);
    case EXPRESSION_BLOCK:
        return value_string(interpreter_render(scope, node->block));
    case EXPRESSION_MACRO:
        return make_macro(scope, node);
    default:
        return evaluate_call(scope, node);
    }
}

struct value interpreter_evaluate(const struct scope *scope, const struct expression *expression)
{
    struct sandbox *sandbox = scope->sandbox;
    size_t outer_line = sandbox->line;
    sandbox->line = expression->line;
    sandbox_enter(sandbox);
    struct value value = evaluate(scope, expression);
    sandbox_leave(sandbox);
    sandbox->line = outer_line;
    return value;
}
