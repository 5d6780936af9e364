/* The parser's position in the list of lexemes. A `word` is a name or a symbol. */
#pragma once

#include "engine/template/lexer.h"

struct parser {
    struct sandbox *sandbox; /* its line is that of `next` */
    const struct lexeme *next;
    bool in_loop;
};

bool lexeme_is(const struct lexeme *lexeme, const char *word);

/* Returns the next lexeme, and advances past it. */
const struct lexeme *parser_take(struct parser *parser);

/* Takes the next lexeme if it is `word`. */
bool parser_accept(struct parser *parser, const char *word);

/* These take the next lexeme, or fail with a syntax error. */
void parser_expect(struct parser *parser, const char *word);
struct string parser_expect_name(struct parser *parser);

/* Fails with "expected WANTED, not" and the next lexeme. */
_Noreturn void parser_fail_expecting(struct parser *parser, const char *wanted);
