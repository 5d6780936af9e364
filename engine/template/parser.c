/* The parser's cursor; parse_operand.c, parse_expression.c and parse_statement.c hold the grammar.
 */
#include "engine/template/parser.h"

#include <stdio.h>

bool lexeme_is(const struct lexeme *lexeme, const char *word)
{
    return (lexeme->kind == LEXEME_NAME || lexeme->kind == LEXEME_SYMBOL) &&
           span_equals(string_span(lexeme->text), word);
}

const struct lexeme *parser_take(struct parser *parser)
{
    const struct lexeme *taken = parser->next++;
    parser->sandbox->line = parser->next->line;
    return taken;
}

bool parser_accept(struct parser *parser, const char *word)
{
    return lexeme_is(parser->next, word) && parser_take(parser);
}

void parser_expect(struct parser *parser, const char *word)
{
    if (parser_accept(parser, word))
        return;
    char quoted[32];
    snprintf(quoted, sizeof quoted, "'%s'", word);
    parser_fail_expecting(parser, quoted);
}

struct string parser_expect_name(struct parser *parser)
{
    if (parser->next->kind != LEXEME_NAME)
        parser_fail_expecting(parser, "a name");
    return parser_take(parser)->text;
}

void parser_fail_expecting(struct parser *parser, const char *wanted)
{
    if (parser->next->kind == LEXEME_STRING)
        sandbox_fail(parser->sandbox, "expected %s, not a string", wanted);
    sandbox_fail(parser->sandbox, "expected %s, not '%.*s'", wanted,
                 STRING_ARGUMENTS(parser->next->text));
}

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
