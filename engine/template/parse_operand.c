/* Names, literals and brackets, and the members, slices and calls that follow them. */
#include "engine/template/number.h"
#include "engine/template/parser.h"

static struct expression *parse_name(struct parser *parser)
{
    if (parser_accept(parser, "true") || parser_accept(parser, "True"))
        return parser_constant(parser, value_boolean(true));
    if (parser_accept(parser, "false") || parser_accept(parser, "False"))
        return parser_constant(parser, value_boolean(false));
    if (parser_accept(parser, "none") || parser_accept(parser, "None"))
        return parser_constant(parser, value_none());
    struct string name = parser_take(parser)->text;
    return parser_node(parser, (struct expression){EXPRESSION_VARIABLE, .name = name});
}

/* Strings that stand side by side are one. */
static struct expression *parse_string(struct parser *parser)
{
    struct string string = string_empty();
    while (parser->next->kind == LEXEME_STRING)
        string_append(parser->sandbox, &string, parser_take(parser)->text);
    string.store = NULL; /* as in the lexer */
    return parser_constant(parser, value_string(string));
}

static struct expression *parse_number(struct parser *parser)
{
    struct string text = parser_take(parser)->text;
    struct value number = number_read_integer(string_span(text), 0);
    if (!value_is_given(number) &&
        (memchr(text.data, '.', text.size) || memchr(text.data, 'e', text.size) ||
         memchr(text.data, 'E', text.size)))
        number = number_read_real(string_span(text));
    if (value_is_given(number))
        return parser_constant(parser, number);
    return parser_node(parser, (struct expression){EXPRESSION_UNSUPPORTED_NUMBER, .name = text});
}

/* Whether another item of a bracketed list follows. A comma may end the list. */
static bool has_item(struct parser *parser, bool is_first, const char *closer)
{
    if (is_first || parser_accept(parser, ","))
        return !parser_accept(parser, closer);
    parser_expect(parser, closer);
    return false;
}

static struct expression *parse_items(struct parser *parser, enum expression_kind kind,
                                      const char *closer)
{
    struct expression *items = NULL;
    for (struct expression **tail = &items; has_item(parser, tail == &items, closer);) {
        *tail = parse_expression(parser);
        tail = &(*tail)->next;
        if (kind == EXPRESSION_DICT) {
            parser_expect(parser, ":");
            *tail = parse_expression(parser);
            tail = &(*tail)->next;
        }
    }
    return parser_node(parser, (struct expression){kind, .items = items});
}

static struct expression *parse_parentheses(struct parser *parser)
{
    if (parser_accept(parser, ")"))
        return parser_node(parser, (struct expression){.kind = EXPRESSION_TUPLE});
    struct expression *inner = parse_bare_tuple(parser, parse_expression);
    parser_expect(parser, ")");
    return inner;
}

static struct expression *parse_primary(struct parser *parser)
{
    if (parser->next->kind == LEXEME_NAME)
        return parse_name(parser);
    if (parser->next->kind == LEXEME_STRING)
        return parse_string(parser);
    if (parser->next->kind == LEXEME_NUMBER)
        return parse_number(parser);
    if (parser_accept(parser, "("))
        return parse_parentheses(parser);
    if (parser_accept(parser, "["))
        return parse_items(parser, EXPRESSION_LIST, "]");
    if (parser_accept(parser, "{"))
        return parse_items(parser, EXPRESSION_DICT, "}");
    parser_fail_expecting(parser, "an expression");
}

struct argument *parse_arguments(struct parser *parser)
{
    struct argument *arguments = NULL;
    for (struct argument **tail = &arguments; has_item(parser, !arguments, ")");
         tail = &(*tail)->next) {
        *tail = sandbox_allocate(parser->sandbox, 1, sizeof **tail);
        if (parser->next->kind == LEXEME_NAME && lexeme_is(parser->next + 1, "=")) {
            (*tail)->name = parser_take(parser)->text;
            parser_take(parser);
        } else {
            (*tail)->spreads = parser_accept(parser, "*") || parser_accept(parser, "**");
        }
        (*tail)->value = parse_expression(parser);
    }
    return arguments;
}

static struct expression *member_node(struct parser *parser, struct expression *subject,
                                      struct expression *key)
{
    return parser_node(
        parser, (struct expression){EXPRESSION_MEMBER, .binary = {.left = subject, .right = key}});
}

static struct expression *parse_call(struct parser *parser, enum expression_kind kind,
                                     struct expression *subject, struct string name)
{
    struct expression *call =
        parser_node(parser, (struct expression){kind, .call = {.subject = subject, .name = name}});
    call->call.arguments = parse_arguments(parser);
    return call;
}

static struct expression *parse_attribute(struct parser *parser, struct expression *subject)
{
    if (parser->next->kind == LEXEME_NUMBER)
        return member_node(parser, subject, parse_number(parser));
    struct string name = parser_expect_name(parser);
    if (parser_accept(parser, "("))
        return parse_call(parser, EXPRESSION_METHOD, subject, name);
    return member_node(parser, subject, parser_constant(parser, value_string(name)));
}

/* A bound of a slice that is left out is none. */
static struct expression *parse_bound(struct parser *parser)
{
    bool absent = lexeme_is(parser->next, ":") || lexeme_is(parser->next, "]");
    return absent ? parser_constant(parser, value_none()) : parse_expression(parser);
}

static struct expression *parse_subscript(struct parser *parser, struct expression *subject)
{
    if (lexeme_is(parser->next, "]"))
        parser_fail_expecting(parser, "an index");
    struct expression *start = parse_bound(parser);
    if (!parser_accept(parser, ":")) {
        parser_expect(parser, "]");
        return member_node(parser, subject, start);
    }
    struct expression *stop = parse_bound(parser);
    struct expression *step =
        parser_accept(parser, ":") ? parse_bound(parser) : parser_constant(parser, value_none());
    parser_expect(parser, "]");
    return parser_node(
        parser, (struct expression){EXPRESSION_SLICE, .slice = {subject, start, stop, step}});
}

struct expression *parse_operand(struct parser *parser)
{
    sandbox_enter(parser->sandbox);
    struct expression *operand = parse_primary(parser);
    for (;;) {
        if (parser_accept(parser, "."))
            operand = parse_attribute(parser, operand);
        else if (parser_accept(parser, "["))
            operand = parse_subscript(parser, operand);
        else if (parser_accept(parser, "("))
            operand = parse_call(parser, EXPRESSION_CALL, operand, string_empty());
        else
            break;
    }
    sandbox_leave(parser->sandbox);
    return operand;
}
