#include "engine/template/interpreter.h"

#include "engine/template/access.h"
#include "engine/template/builtins.h"
#include "engine/template/print.h"

struct macro {
    const struct macro_definition *definition;
    const struct scope *scope;
};

static struct value evaluate(const struct scope *scope, const struct expression *expression);

/* How a statement ends. */
enum control_flow {
    FLOW_NEXT,
    FLOW_BREAK,
    FLOW_CONTINUE,
};

static enum control_flow execute_block(struct scope *scope, const struct statement *block,
                                       struct string *out);

/* A macro may outlive the block that defines it, so scopes are not on the stack. */
static struct scope *open_scope(const struct scope *outer)
{
    struct scope *scope = sandbox_allocate(outer->sandbox, 1, sizeof *scope);
    *scope = (struct scope){.sandbox = outer->sandbox, .date = outer->date, .outer = outer};
    return scope;
}

static void assign(struct scope *scope, const struct expression *target, struct value value)
{
    struct sandbox *sandbox = scope->sandbox;
    if (target->kind == EXPRESSION_VARIABLE) {
        dict_set(sandbox, &scope->variables, value_string(target->name), value);
    } else if (target->kind == EXPRESSION_TUPLE) {
        struct list items = value_items(sandbox, value);
        size_t count = 0;
        for (const struct expression *name = target->items; name; name = name->next, count++)
            if (count < items.count)
                assign(scope, name, list_at(sandbox, items, count));
        if (count != items.count)
            sandbox_fail(sandbox, "cannot unpack %zu values into %zu names", items.count, count);
    } else {
        struct value owner = evaluate(scope, target->binary.left);
        value_require_defined(sandbox, owner);
        if (owner.kind != VALUE_NAMESPACE)
            sandbox_fail(sandbox, "cannot set an attribute of %s, only of a namespace",
                         value_kind_name(owner));
        dict_set(sandbox, owner.dict, evaluate(scope, target->binary.right), value);
    }
}

/* The items that pass the loop's filter: `loop.last` and its like count only those. */
static struct list loop_items(const struct scope *outer, const struct statement *statement,
                              struct value source)
{
    struct sandbox *sandbox = outer->sandbox;
    struct list items = value_items(sandbox, source);
    if (!statement->condition)
        return items;
    struct scope *scope = open_scope(outer);
    struct list kept = {0};
    for (size_t i = 0; i < items.count; i++) {
        struct value item = list_at(sandbox, items, i);
        assign(scope, statement->target, item);
        if (value_is_true(evaluate(scope, statement->condition)))
            list_append(sandbox, &kept, item);
    }
    return kept;
}

static enum control_flow execute_for(const struct scope *outer, const struct statement *statement,
                                     struct value source, size_t depth, struct string *out)
{
    struct sandbox *sandbox = outer->sandbox;
    struct loop *loop = sandbox_allocate(sandbox, 1, sizeof *loop);
    *loop = (struct loop){loop_items(outer, statement, source), 0, depth, statement, outer};
    struct scope *scope = open_scope(outer);
    dict_define(sandbox, &scope->variables, "loop", (struct value){VALUE_LOOP, .loop = loop});
    bool finished_one = false; /* Jinja runs `else` unless some iteration reached its end */
    enum control_flow flow = FLOW_NEXT;
    for (size_t i = 0; flow != FLOW_BREAK && i < loop->items.count; i++) {
        /* Only `loop` is kept from one iteration to the next. */
        scope->variables.keys.count = scope->variables.values.count = 1;
        sandbox->line = statement->line;
        loop->index = i;
        assign(scope, statement->target, list_at(sandbox, loop->items, i));
        flow = execute_block(scope, statement->body, out);
        finished_one |= flow == FLOW_NEXT;
    }
    return finished_one ? FLOW_NEXT : execute_block(open_scope(outer), statement->otherwise, out);
}

static enum control_flow execute_group(const struct scope *outer, const struct statement *statement,
                                       struct string *out)
{
    struct scope *scope = open_scope(outer);
    for (const struct argument *variable = statement->variables; variable;
         variable = variable->next)
        dict_set(scope->sandbox, &scope->variables, value_string(variable->name),
                 evaluate(outer, variable->value));
    return execute_block(scope, statement->body, out);
}

static enum control_flow execute(struct scope *scope, const struct statement *statement,
                                 struct string *out)
{
    struct sandbox *sandbox = scope->sandbox;
    sandbox->line = statement->line;
    sandbox_spend(sandbox, 1);
    switch (statement->kind) {
    case STATEMENT_OUTPUT:
        string_append(sandbox, out, print_text(sandbox, evaluate(scope, statement->value)));
        break;
    case STATEMENT_IF:
        if (value_is_true(evaluate(scope, statement->condition)))
            return execute_block(scope, statement->body, out);
        return execute_block(scope, statement->otherwise, out);
    case STATEMENT_FOR:
        return execute_for(scope, statement, evaluate(scope, statement->value), 0, out);
    case STATEMENT_BREAK:
        return FLOW_BREAK;
    case STATEMENT_CONTINUE:
        return FLOW_CONTINUE;
    case STATEMENT_SET:
        assign(scope, statement->target, evaluate(scope, statement->value));
        break;
    case STATEMENT_GROUP:
        return execute_group(scope, statement, out);
    }
    return FLOW_NEXT;
}

static enum control_flow execute_block(struct scope *scope, const struct statement *block,
                                       struct string *out)
{
    enum control_flow flow = FLOW_NEXT;
    sandbox_enter(scope->sandbox);
    for (; block && flow == FLOW_NEXT; block = block->next)
        flow = execute(scope, block, out);
    sandbox_leave(scope->sandbox);
    return flow;
}

struct string interpreter_render(const struct scope *outer, const struct statement *block)
{
    struct string out = string_empty();
    execute_block(open_scope(outer), block, &out);
    return out;
}

/* Binds the parameters, and returns how many positional arguments that took. */
static size_t bind_parameters(struct scope *scope, const struct argument *parameter,
                              const struct arguments *arguments)
{
    size_t used = 0;
    for (; parameter; parameter = parameter->next) {
        struct value name = value_string(parameter->name);
        const struct value *given = used < arguments->positional.count
                                        ? &arguments->positional.items[used++]
                                        : dict_find(scope->sandbox, &arguments->named, name);
        struct value value = value_undefined(string_span(parameter->name));
        if (given)
            value = *given;
        else if (parameter->value)
            value = evaluate(scope, parameter->value);
        dict_set(scope->sandbox, &scope->variables, name, value);
    }
    return used;
}

static struct string call_macro(const struct macro *macro, struct arguments arguments)
{
    const struct macro_definition *definition = macro->definition;
    struct scope *scope = open_scope(macro->scope);
    struct sandbox *sandbox = scope->sandbox;
    struct list varargs = {0};
    for (size_t i = bind_parameters(scope, definition->parameters, &arguments);
         i < arguments.positional.count; i++)
        list_append(sandbox, &varargs, arguments.positional.items[i]);
    struct value kwargs = value_dict(sandbox, VALUE_DICT);
    for (size_t i = 0; i < arguments.named.keys.count; i++) {
        struct value name = arguments.named.keys.items[i];
        bool is_caller =
            definition->takes_caller && span_equals(string_span(name.string), "caller");
        if (!dict_find(sandbox, &scope->variables, name))
            dict_set(sandbox, is_caller ? &scope->variables : kwargs.dict, name,
                     arguments.named.values.items[i]);
    }
    if ((varargs.count > 0 && !definition->takes_varargs) ||
        (value_is_true(kwargs) && !definition->takes_kwargs))
        sandbox_fail(sandbox, "the arguments do not fit the parameters of the macro '%.*s'",
                     STRING_ARGUMENTS(definition->name));
    if (definition->takes_varargs)
        dict_define(sandbox, &scope->variables, "varargs", value_list(VALUE_TUPLE, varargs));
    if (definition->takes_kwargs)
        dict_define(sandbox, &scope->variables, "kwargs", kwargs);
    return interpreter_render(scope, definition->body);
}

/* Runs a recursive loop again over other items, and returns what it prints. */
static struct string call_loop(const struct loop *loop, struct arguments arguments)
{
    if (!loop->statement->is_recursive || arguments.positional.count != 1)
        sandbox_fail(loop->outer->sandbox, "only a recursive loop can be called, with one list");
    struct string out = string_empty();
    execute_for(loop->outer, loop->statement, arguments.positional.items[0], loop->depth + 1, &out);
    return out;
}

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
        list_append(scope->sandbox, &list, evaluate(scope, item));
    return value_list(node->kind == EXPRESSION_TUPLE ? VALUE_TUPLE : VALUE_LIST, list);
}

static struct value evaluate_dict(const struct scope *scope, const struct expression *node)
{
    struct value made = value_dict(scope->sandbox, VALUE_DICT);
    for (const struct expression *item = node->items; item; item = item->next->next) {
        struct value key = evaluate(scope, item);
        dict_set(scope->sandbox, made.dict, key, evaluate(scope, item->next));
    }
    return made;
}

/* `and` and `or` give one of their operands, and evaluate the right one only if they must. */
static struct value evaluate_logic(const struct scope *scope, const struct expression *node)
{
    struct value left = evaluate(scope, node->binary.left);
    bool decided = value_is_true(left) == (node->kind == EXPRESSION_OR);
    return decided ? left : evaluate(scope, node->binary.right);
}

static struct value evaluate_binary(const struct scope *scope, const struct expression *node)
{
    struct value left = evaluate(scope, node->binary.left);
    struct value right = evaluate(scope, node->binary.right);
    if (node->kind == EXPRESSION_MEMBER)
        return access_member(scope->sandbox, left, right);
    return node->binary.operation->apply(scope->sandbox, left, right);
}

static struct value evaluate_slice(const struct scope *scope, const struct expression *node)
{
    struct value subject = evaluate(scope, node->slice.subject);
    struct value start = evaluate(scope, node->slice.start);
    struct value stop = evaluate(scope, node->slice.stop);
    struct value step = evaluate(scope, node->slice.step);
    return access_slice(scope->sandbox, subject, start, stop, step);
}

static struct value evaluate_conditional(const struct scope *scope, const struct expression *node)
{
    bool holds = value_is_true(evaluate(scope, node->choice.condition));
    const struct expression *chosen = holds ? node->choice.then : node->choice.otherwise;
    return chosen ? evaluate(scope, chosen) : (struct value){0};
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
        struct value value = evaluate(scope, argument->value);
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
        return value_string(call_macro(callee.macro, arguments));
    if (callee.kind == VALUE_LOOP)
        return value_string(call_loop(callee.loop, arguments));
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
    struct value subject = evaluate(scope, node->call.subject);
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

static struct value evaluate_node(const struct scope *scope, const struct expression *node)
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
        return value_boolean(!value_is_true(evaluate(scope, node->negated)));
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

static struct value evaluate(const struct scope *scope, const struct expression *expression)
{
    struct sandbox *sandbox = scope->sandbox;
    size_t outer_line = sandbox->line;
    sandbox->line = expression->line;
    sandbox_enter(sandbox);
    struct value value = evaluate_node(scope, expression);
    sandbox_leave(sandbox);
    sandbox->line = outer_line;
    return value;
}
