/* Operators, from the tightest to the loosest: signs, filters and tests, arithmetic, comparisons,
 * not, and, or, and the inline if. */
#include "engine/template/parser.h"

static struct expression *not_node(struct parser *parser, struct expression *negated)
{
    return parser_node(parser, (struct expression){EXPRESSION_NOT, .negated = negated});
}

static struct expression *binary_node(struct parser *parser, enum expression_kind kind,
                                      struct expression *left, struct expression *right)
{
    return parser_node(parser, (struct expression){kind, .binary = {.left = left, .right = right}});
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
