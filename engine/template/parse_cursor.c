#include "engine/template/parse_cursor.h"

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

void parser_fail_expecting(struct parser *parser, const char *wanted)
{
    if (parser->next->kind == LEXEME_STRING)
        sandbox_fail(parser->sandbox, "expected %s, not a string", wanted);
    sandbox_fail(parser->sandbox, "expected %s, not '%.*s'", wanted,
                 STRING_ARGUMENTS(parser->next->text));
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
