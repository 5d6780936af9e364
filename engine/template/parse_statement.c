/* Text, `{{ }}` and the `{% %}` tags. */
#include "engine/template/parser.h"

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

/* Takes the tag that closes `statement`, but for its "%}". */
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
    expect_closing(parser, statement, "endif");
}

static void parse_for(struct parser *parser, struct statement *statement)
{
    statement->target = parse_target(parser);
    parser_expect(parser, "in");
    statement->value = parse_bare_tuple(parser, parse_condition);
    if (parser_accept(parser, "if"))
        statement->condition = parse_expression(parser);
    statement->body = parse_body(parser, true);
    if (accept_tag(parser, "else"))
        statement->otherwise = parse_body(parser, parser->in_loop);
    expect_closing(parser, statement, "endfor");
}

static void parse_jump(struct parser *parser, struct statement *statement)
{
    if (!parser->in_loop)
        sandbox_fail(parser->sandbox, "'%s' is outside a loop",
                     statement->kind == STATEMENT_BREAK ? "break" : "continue");
}

static void parse_set(struct parser *parser, struct statement *statement)
{
    statement->target = parse_target(parser);
    if (parser_accept(parser, "=")) {
        statement->value = parse_bare_tuple(parser, parse_expression);
        return;
    }
    statement->body = parse_body(parser, false);
    expect_closing(parser, statement, "endset");
}

/* Parameters read as arguments do, except that a bare name is a name and not a value. */
static struct argument *parse_parameters(struct parser *parser)
{
    parser_expect(parser, "(");
    struct argument *parameters = parse_arguments(parser);
    for (struct argument *parameter = parameters; parameter; parameter = parameter->next) {
        if (parameter->name.size > 0)
            continue;
        if (parameter->value->kind != EXPRESSION_VARIABLE)
            sandbox_fail(parser->sandbox, "a macro's parameter must be a name");
        parameter->name = parameter->value->name;
        parameter->value = NULL;
    }
    return parameters;
}

static void parse_macro(struct parser *parser, struct statement *statement)
{
    struct string name = parser_expect_name(parser);
    statement->target = parser_node(parser, (struct expression){EXPRESSION_VARIABLE, .name = name});
    statement->parameters = parse_parameters(parser);
    statement->body = parse_body(parser, false);
    expect_closing(parser, statement, "endmacro");
}

/* transformers marks the assistant's text with this tag, for training. It prints its body. */
static void parse_generation(struct parser *parser, struct statement *statement)
{
    statement->body = parse_body(parser, false);
    expect_closing(parser, statement, "endgeneration");
}

static void parse_tag(struct parser *parser, struct statement *statement)
{
    static const struct {
        const char *name;
        enum statement_kind kind;
        void (*parse)(struct parser *, struct statement *);
    } tags[] = {
        {"if", STATEMENT_IF, parse_if},
        {"for", STATEMENT_FOR, parse_for},
        {"break", STATEMENT_BREAK, parse_jump},
        {"continue", STATEMENT_CONTINUE, parse_jump},
        {"set", STATEMENT_SET, parse_set},
        {"macro", STATEMENT_MACRO, parse_macro},
        {"generation", STATEMENT_GROUP, parse_generation},
    };
    struct string name = parser_expect_name(parser);
    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        if (span_equals(string_span(name), tags[i].name)) {
            statement->kind = tags[i].kind;
            tags[i].parse(parser, statement);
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
