#include "engine/template/parser.h"

#include "engine/template/parse_expression.h"

static struct statement *parse_block(struct parser *parser);

static struct statement *new_statement(struct parser *parser)
{
    struct statement *statement = sandbox_allocate(parser->sandbox, 1, sizeof *statement);
    statement->line = parser->next->line;
    return statement;
}

/* Takes the start of the tag `name`, if that comes next. */
static bool accept_tag(struct parser *parser, const char *name)
{
    return lexeme_is(parser->next, "{%") && lexeme_is(parser->next + 1, name) &&
           parser_accept(parser, "{%") && parser_accept(parser, name);
}

/* Takes the tag that closes `statement`, up to its "%}". */
static void expect_closing(struct parser *parser, const struct statement *statement,
                           const char *closer)
{
    if (accept_tag(parser, closer))
        return;
    if (parser->next->kind != LEXEME_END)
        sandbox_fail(parser->sandbox, "expected '%s' for the tag on line %zu, not '%.*s'", closer,
                     statement->line, STRING_ARGUMENTS(parser->next[1].text));
    parser->sandbox->line = statement->line;
    sandbox_fail(parser->sandbox, "'%s' has no '%s'", closer + strlen("end"), closer);
}

/* Takes the "%}" of the tag that opens a block, and then the block. */
static struct statement *parse_body(struct parser *parser, bool in_loop)
{
    bool was_in_loop = parser->in_loop;
    parser_accept(parser, ":");
    parser_expect(parser, "%}");
    parser->in_loop = in_loop;
    struct statement *body = parse_block(parser);
    parser->in_loop = was_in_loop;
    return body;
}

static void check_target(struct parser *parser, const struct expression *target)
{
    if (target->kind == EXPRESSION_TUPLE) {
        for (const struct expression *item = target->items; item; item = item->next)
            check_target(parser, item);
    } else if (target->kind != EXPRESSION_VARIABLE && target->kind != EXPRESSION_MEMBER) {
        sandbox_fail(parser->sandbox, "only a name or a namespace's attribute can be assigned to");
    }
}

static struct expression *parse_target(struct parser *parser)
{
    struct expression *target = parse_bare_tuple(parser, parse_operand);
    check_target(parser, target);
    return target;
}

/* An `elif` is an `if` inside the `else`. */
static void parse_if(struct parser *parser, struct statement *statement)
{
    struct statement *branch = statement;
    for (;;) {
        branch->kind = STATEMENT_IF;
        branch->condition = parse_bare_tuple(parser, parse_condition);
        branch->body = parse_body(parser, parser->in_loop);
        if (!accept_tag(parser, "elif"))
            break;
        branch->otherwise = new_statement(parser);
        branch = branch->otherwise;
    }
    if (accept_tag(parser, "else"))
        branch->otherwise = parse_body(parser, parser->in_loop);
}

static void parse_for(struct parser *parser, struct statement *statement)
{
    statement->target = parse_target(parser);
    parser_expect(parser, "in");
    statement->value = parse_bare_tuple(parser, parse_condition);
    if (parser_accept(parser, "if"))
        statement->condition = parse_expression(parser);
    statement->is_recursive = parser_accept(parser, "recursive");
    statement->body = parse_body(parser, true);
    if (accept_tag(parser, "else"))
        statement->otherwise = parse_body(parser, parser->in_loop);
}

static void parse_jump(struct parser *parser, struct statement *statement)
{
    if (!parser->in_loop)
        sandbox_fail(parser->sandbox, "'%s' is outside a loop",
                     statement->kind == STATEMENT_BREAK ? "break" : "continue");
}

/* The statement's value is what its body prints, through any filters that come first. */
static void parse_captured(struct parser *parser, struct statement *statement, bool has_filters)
{
    struct expression *text = parser_node(parser, (struct expression){.kind = EXPRESSION_BLOCK});
    statement->value = has_filters ? parse_filters(parser, text) : text;
    text->block = parse_body(parser, false);
}

static void parse_set(struct parser *parser, struct statement *statement)
{
    statement->target = parse_target(parser);
    if (parser_accept(parser, "=")) {
        statement->value = parse_bare_tuple(parser, parse_expression);
    } else {
        parse_captured(parser, statement, parser_accept(parser, "|"));
        expect_closing(parser, statement, "endset");
    }
}

static void parse_filter(struct parser *parser, struct statement *statement)
{
    parse_captured(parser, statement, true);
}

/* Prints its body. That of `raw` is one text from the lexer; `generation` is how transformers marks
 * the assistant's text for training. */
static void parse_transparent(struct parser *parser, struct statement *statement)
{
    parse_captured(parser, statement, false);
}

/* Parameters are parsed as arguments are, except that a bare name is not a value. */
static struct argument *parse_parameters(struct parser *parser)
{
    struct argument *parameters = parse_arguments(parser);
    for (struct argument *parameter = parameters; parameter; parameter = parameter->next) {
        if (parameter->name.size > 0)
            continue;
        if (parameter->value->kind != EXPRESSION_VARIABLE || parameter->spreads)
            sandbox_fail(parser->sandbox, "a macro's parameter must be a name");
        parameter->name = parameter->value->name;
        parameter->value = NULL;
    }
    return parameters;
}

static struct expression *parse_macro_body(struct parser *parser, struct string name,
                                           struct argument *parameters)
{
    struct macro_definition *macro = sandbox_allocate(parser->sandbox, 1, sizeof *macro);
    struct expression *node =
        parser_node(parser, (struct expression){EXPRESSION_MACRO, .macro = macro});
    const struct lexeme *lexeme = parser->next;
    *macro = (struct macro_definition){name, parameters, .body = parse_body(parser, false)};
    sandbox_spend(parser->sandbox, (size_t)(parser->next - lexeme));
    for (; lexeme < parser->next; lexeme++) {
        macro->takes_varargs |= lexeme_is(lexeme, "varargs");
        macro->takes_kwargs |= lexeme_is(lexeme, "kwargs");
        macro->takes_caller |= lexeme_is(lexeme, "caller");
    }
    return node;
}

static void parse_macro(struct parser *parser, struct statement *statement)
{
    struct string name = parser_expect_name(parser);
    statement->target = parser_node(parser, (struct expression){EXPRESSION_VARIABLE, .name = name});
    parser_expect(parser, "(");
    statement->value = parse_macro_body(parser, name, parse_parameters(parser));
}

/* The body is a macro, which the call gets as its argument `caller`. */
static void parse_call_block(struct parser *parser, struct statement *statement)
{
    struct argument *parameters = parser_accept(parser, "(") ? parse_parameters(parser) : NULL;
    struct expression *call = statement->value = parse_expression(parser);
    if (call->kind != EXPRESSION_CALL && call->kind != EXPRESSION_METHOD)
        sandbox_fail(parser->sandbox, "'call' needs a call of a macro");
    struct argument *caller = sandbox_allocate(parser->sandbox, 1, sizeof *caller);
    caller->name = string_copy(parser->sandbox, span_of("caller"), true);
    caller->name.store = NULL; /* shared by all renderings */
    caller->value = parse_macro_body(parser, caller->name, parameters);
    caller->next = call->call.arguments;
    call->call.arguments = caller;
}

static void parse_with(struct parser *parser, struct statement *statement)
{
    for (struct argument **tail = &statement->variables; !lexeme_is(parser->next, "%}");
         tail = &(*tail)->next) {
        if (statement->variables)
            parser_expect(parser, ",");
        *tail = sandbox_allocate(parser->sandbox, 1, sizeof **tail);
        (*tail)->name = parser_expect_name(parser);
        parser_expect(parser, "=");
        (*tail)->value = parse_expression(parser);
    }
    statement->body = parse_body(parser, parser->in_loop);
}

static void parse_tag(struct parser *parser, struct statement *statement)
{
    static const struct {
        const char *name;
        enum statement_kind kind;
        void (*parse)(struct parser *, struct statement *);
        const char *closer; /* if it always has one */
    } tags[] = {
        {"if", STATEMENT_IF, parse_if, "endif"},
        {"for", STATEMENT_FOR, parse_for, "endfor"},
        {"break", STATEMENT_BREAK, parse_jump, NULL},
        {"continue", STATEMENT_CONTINUE, parse_jump, NULL},
        {"set", STATEMENT_SET, parse_set, NULL},
        {"macro", STATEMENT_SET, parse_macro, "endmacro"},
        {"call", STATEMENT_OUTPUT, parse_call_block, "endcall"},
        {"filter", STATEMENT_OUTPUT, parse_filter, "endfilter"},
        {"with", STATEMENT_GROUP, parse_with, "endwith"},
        {"raw", STATEMENT_OUTPUT, parse_transparent, "endraw"},
        {"generation", STATEMENT_OUTPUT, parse_transparent, "endgeneration"},
    };
    struct string name = parser_expect_name(parser);
    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        if (span_equals(string_span(name), tags[i].name)) {
            statement->kind = tags[i].kind;
            tags[i].parse(parser, statement);
            if (tags[i].closer)
                expect_closing(parser, statement, tags[i].closer);
            parser_expect(parser, "%}");
            return;
        }
    }
    sandbox_fail(parser->sandbox, "the tag '%.*s' is not supported", STRING_ARGUMENTS(name));
}

static struct statement *parse_statement(struct parser *parser)
{
    struct statement *statement = new_statement(parser);
    statement->kind = STATEMENT_OUTPUT;
    if (parser_accept(parser, "{%")) {
        parse_tag(parser, statement);
    } else if (parser_accept(parser, "{{")) {
        statement->value = parse_bare_tuple(parser, parse_expression);
        parser_expect(parser, "}}");
    } else {
        statement->value = parser_constant(parser, value_string(parser_take(parser)->text));
    }
    return statement;
}

static bool ends_block(const struct lexeme *lexeme)
{
    if (!lexeme_is(lexeme, "{%"))
        return lexeme->kind == LEXEME_END;
    const struct lexeme *name = lexeme + 1;
    return lexeme_is(name, "elif") || lexeme_is(name, "else") ||
           (name->text.size >= 3 && memcmp(name->text.data, "end", 3) == 0);
}

static struct statement *parse_block(struct parser *parser)
{
    struct statement *block = NULL;
    sandbox_enter(parser->sandbox);
    for (struct statement **tail = &block; !ends_block(parser->next); tail = &(*tail)->next)
        *tail = parse_statement(parser);
    sandbox_leave(parser->sandbox);
    return block;
}

struct statement *parse_template(struct sandbox *sandbox, struct span source)
{
    struct parser parser = {.sandbox = sandbox, .next = lexer_scan(sandbox, source)};
    sandbox->line = parser.next->line;
    struct statement *block = parse_block(&parser);
    if (parser.next->kind != LEXEME_END)
        sandbox_fail(sandbox, "'%.*s' belongs to no open tag",
                     STRING_ARGUMENTS(parser.next[1].text));
    return block;
}
