#include "engine/template/parse_expression.h"

#include "engine/template/number.h"

struct expression *parser_node(struct parser *parser, struct expression expression)
{
    struct expression *node = sandbox_allocate(parser->sandbox, 1, sizeof *node);
    *node = expression;
    node->line = parser->next[-1].line;
    return node;
}

struct expression *parser_constant(struct parser *parser, struct value value)
{
    return parser_node(parser, (struct expression){EXPRESSION_CONSTANT, .constant = value});
}

static struct expression *binary_node(struct parser *parser, enum expression_kind kind,
                                      struct expression *left, struct expression *right)
{
    return parser_node(parser, (struct expression){kind, .binary = {.left = left, .right = right}});
}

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

/* Adjacent string literals are concatenated. */
static struct expression *parse_string(struct parser *parser)
{
    struct string string = string_empty();
    while (parser->next->kind == LEXEME_STRING)
        string_append(parser->sandbox, &string, parser_take(parser)->text);
    string.store = NULL; /* shared by all renderings, so it must not grow in place */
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
        return binary_node(parser, EXPRESSION_MEMBER, subject, parse_number(parser));
    struct string name = parser_expect_name(parser);
    if (parser_accept(parser, "("))
        return parse_call(parser, EXPRESSION_METHOD, subject, name);
    return binary_node(parser, EXPRESSION_MEMBER, subject,
                       parser_constant(parser, value_string(name)));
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
        return binary_node(parser, EXPRESSION_MEMBER, subject, start);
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

/* Operators, from the tightest to the loosest: signs, filters and tests, arithmetic, comparisons,
 * not, and, or, and the inline if. */

static struct expression *not_node(struct parser *parser, struct expression *negated)
{
    return parser_node(parser, (struct expression){EXPRESSION_NOT, .negated = negated});
}

/* Takes the next lexeme if it is an operator of this precedence. */
static const struct operation *accept_operation(struct parser *parser, enum precedence precedence)
{
    const struct operation *operation = operation_find(string_span(parser->next->text));
    bool fits = operation && operation->precedence == precedence;
    return fits && parser_accept(parser, operation->symbol) ? operation : NULL;
}

/* Call it right after the operator is taken, so that an error names the operator's line. */
static struct expression *parse_right_side(struct parser *parser, struct expression *left,
                                           const struct operation *operation);

/* `-x` is `0 - x`. */
static struct expression *parse_signed(struct parser *parser)
{
    const struct operation *sign = accept_operation(parser, PRECEDENCE_SUM);
    if (!sign)
        return parse_operand(parser);
    sandbox_enter(parser->sandbox);
    struct expression *zero = parser_constant(parser, value_integer(0));
    struct expression *node = binary_node(parser, EXPRESSION_OPERATION, zero, parse_signed(parser));
    node->binary.operation = sign;
    sandbox_leave(parser->sandbox);
    return node;
}

/* Whether a test's argument follows without parentheses, as in `x is divisibleby 3`. */
static bool starts_argument(const struct lexeme *lexeme)
{
    if (lexeme->kind == LEXEME_SYMBOL)
        return lexeme_is(lexeme, "[") || lexeme_is(lexeme, "{");
    return !lexeme_is(lexeme, "and") && !lexeme_is(lexeme, "or") && !lexeme_is(lexeme, "if") &&
           !lexeme_is(lexeme, "else") && !lexeme_is(lexeme, "recursive");
}

/* What follows `|` or `is`. */
static struct expression *parse_filter_or_test(struct parser *parser, enum expression_kind kind,
                                               struct expression *subject)
{
    struct string name = parser_expect_name(parser);
    struct expression *node =
        parser_node(parser, (struct expression){kind, .call = {.subject = subject, .name = name}});
    sandbox_enter(parser->sandbox);
    if (parser_accept(parser, "(")) {
        node->call.arguments = parse_arguments(parser);
    } else if (kind == EXPRESSION_TEST && starts_argument(parser->next)) {
        node->call.arguments = sandbox_allocate(parser->sandbox, 1, sizeof(struct argument));
        node->call.arguments->value = parse_operand(parser);
    }
    sandbox_leave(parser->sandbox);
    return node;
}

struct expression *parse_filters(struct parser *parser, struct expression *subject)
{
    do
        subject = parse_filter_or_test(parser, EXPRESSION_FILTER, subject);
    while (parser_accept(parser, "|"));
    return subject;
}

static struct expression *parse_filtered(struct parser *parser)
{
    struct expression *node = parse_signed(parser);
    for (;;) {
        if (parser_accept(parser, "|"))
            node = parse_filters(parser, node);
        else if (!parser_accept(parser, "is"))
            return node;
        else if (parser_accept(parser, "not"))
            node = not_node(parser, parse_filter_or_test(parser, EXPRESSION_TEST, node));
        else
            node = parse_filter_or_test(parser, EXPRESSION_TEST, node);
    }
}

static struct expression *parse_arithmetic(struct parser *parser, enum precedence precedence)
{
    if (precedence == PRECEDENCE_OPERAND)
        return parse_filtered(parser);
    struct expression *node = parse_arithmetic(parser, precedence + 1);
    for (const struct operation *operation; (operation = accept_operation(parser, precedence));)
        node = parse_right_side(parser, node, operation);
    return node;
}

static struct expression *parse_right_side(struct parser *parser, struct expression *left,
                                           const struct operation *operation)
{
    struct expression *node = binary_node(parser, EXPRESSION_OPERATION, left, NULL);
    node->binary.operation = operation;
    node->binary.right = parse_arithmetic(parser, operation->precedence + 1);
    return node;
}

/* `a < b < c` is `a < b and b < c`. */
static struct expression *parse_comparison(struct parser *parser)
{
    struct expression *left = parse_arithmetic(parser, PRECEDENCE_SUM), *chain = NULL;
    for (;;) {
        bool negated = lexeme_is(parser->next, "not") && lexeme_is(parser->next + 1, "in");
        if (negated)
            parser_take(parser);
        const struct operation *operation = accept_operation(parser, PRECEDENCE_COMPARISON);
        if (!operation)
            return chain ? chain : left;
        struct expression *link = parse_right_side(parser, left, operation);
        left = link->binary.right;
        if (negated)
            link = not_node(parser, link);
        chain = chain ? binary_node(parser, EXPRESSION_AND, chain, link) : link;
    }
}

static struct expression *parse_not(struct parser *parser)
{
    if (!parser_accept(parser, "not"))
        return parse_comparison(parser);
    sandbox_enter(parser->sandbox);
    struct expression *node = not_node(parser, parse_not(parser));
    sandbox_leave(parser->sandbox);
    return node;
}

static struct expression *parse_and(struct parser *parser)
{
    struct expression *node = parse_not(parser);
    while (parser_accept(parser, "and"))
        node = binary_node(parser, EXPRESSION_AND, node, parse_not(parser));
    return node;
}

struct expression *parse_condition(struct parser *parser)
{
    struct expression *node = parse_and(parser);
    while (parser_accept(parser, "or"))
        node = binary_node(parser, EXPRESSION_OR, node, parse_and(parser));
    return node;
}

struct expression *parse_expression(struct parser *parser)
{
    sandbox_enter(parser->sandbox);
    struct expression *node = parse_condition(parser);
    while (parser_accept(parser, "if")) {
        node =
            parser_node(parser, (struct expression){EXPRESSION_CONDITIONAL, .choice.then = node});
        node->choice.condition = parse_condition(parser);
        if (parser_accept(parser, "else"))
            node->choice.otherwise = parse_expression(parser);
    }
    sandbox_leave(parser->sandbox);
    return node;
}

static bool ends_tuple(const struct lexeme *lexeme)
{
    return lexeme_is(lexeme, ")") || lexeme_is(lexeme, "}}") || lexeme_is(lexeme, "%}");
}

struct expression *parse_bare_tuple(struct parser *parser,
                                    struct expression *(*parse_item)(struct parser *))
{
    struct expression *first = parse_item(parser);
    if (!lexeme_is(parser->next, ","))
        return first;
    for (struct expression *last = first; parser_accept(parser, ",") && !ends_tuple(parser->next);
         last = last->next)
        last->next = parse_item(parser);
    return parser_node(parser, (struct expression){EXPRESSION_TUPLE, .items = first});
}
