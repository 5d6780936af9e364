/* Statements. */
#include "engine/template/interpreter.h"
#include "engine/template/print.h"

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

static void assign(struct scope *scope, const struct expression *target, struct value value);

static void unpack(struct scope *scope, const struct expression *targets, struct list items)
{
    size_t count = 0;
    for (const struct expression *target = targets; target; target = target->next, count++)
        if (count < items.count)
            assign(scope, target, list_at(scope->sandbox, items, count));
    if (count != items.count)
        sandbox_fail(scope->sandbox, "cannot unpack %zu values into %zu names", items.count, count);
}

static void assign(struct scope *scope, const struct expression *target, struct value value)
{
    struct sandbox *sandbox = scope->sandbox;
    if (target->kind == EXPRESSION_VARIABLE) {
        dict_set(sandbox, &scope->variables, value_string(target->name), value);
    } else if (target->kind == EXPRESSION_TUPLE) {
        unpack(scope, target->items, value_items(sandbox, value));
    } else {
        struct value owner = interpreter_evaluate(scope, target->binary.left);
        value_require_defined(sandbox, owner);
        if (owner.kind != VALUE_NAMESPACE)
            sandbox_fail(sandbox, "cannot set an attribute of %s, only of a namespace",
                         value_kind_name(owner));
        dict_set(sandbox, owner.dict, interpreter_evaluate(scope, target->binary.right), value);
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
        if (value_is_true(interpreter_evaluate(scope, statement->condition)))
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
        /* Of an iteration's variables, only `loop` lives on. */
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
                 interpreter_evaluate(outer, variable->value));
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
        string_append(sandbox, out,
                      print_text(sandbox, interpreter_evaluate(scope, statement->value)));
        break;
    case STATEMENT_IF:
        if (value_is_true(interpreter_evaluate(scope, statement->condition)))
            return execute_block(scope, statement->body, out);
        return execute_block(scope, statement->otherwise, out);
    case STATEMENT_FOR:
        return execute_for(scope, statement, interpreter_evaluate(scope, statement->value), 0, out);
    case STATEMENT_BREAK:
        return FLOW_BREAK;
    case STATEMENT_CONTINUE:
        return FLOW_CONTINUE;
    case STATEMENT_SET:
        assign(scope, statement->target, interpreter_evaluate(scope, statement->value));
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
            value = interpreter_evaluate(scope, parameter->value);
        dict_set(scope->sandbox, &scope->variables, name, value);
    }
    return used;
}

struct string interpreter_call_macro(const struct macro *macro, struct arguments arguments)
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

struct string interpreter_call_loop(const struct loop *loop, struct arguments arguments)
{
    if (!loop->statement->is_recursive || arguments.positional.count != 1)
        sandbox_fail(loop->outer->sandbox, "only a recursive loop can be called, with one list");
    struct string out = string_empty();
    execute_for(loop->outer, loop->statement, arguments.positional.items[0], loop->depth + 1, &out);
    return out;
}
