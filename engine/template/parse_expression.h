/* The parser's state and the grammar of expressions, on which parser.c builds statements. */
#pragma once

#include "engine/template/lexer.h"
#include "engine/template/syntax.h"

struct parser {
    struct sandbox *sandbox; /* its line is that of `next` */
    const struct lexeme *next;
    bool in_loop;
};

struct expression *parse_expression(struct parser *parser);

/* An expression without an inline `if`, for where `if` means something else. */
struct expression *parse_condition(struct parser *parser);

/* One item, or a tuple of several with commas between them and no parentheses. */
struct expression *parse_bare_tuple(struct parser *parser,
                                    struct expression *(*parse_item)(struct parser *));

/* A name, a literal or something in brackets, with any members and calls that follow it. */
struct expression *parse_operand(struct parser *parser);

/* One filter, applied to `subject`, and any that follow it after "|". */
struct expression *parse_filters(struct parser *parser, struct expression *subject);

/* From after "(" to after ")". */
struct argument *parse_arguments(struct parser *parser);

/* The cursor. `word` is a name or a symbol. */

bool lexeme_is(const struct lexeme *lexeme, const char *word);
const struct lexeme *parser_take(struct parser *parser);
bool parser_accept(struct parser *parser, const char *word);
void parser_expect(struct parser *parser, const char *word);
struct string parser_expect_name(struct parser *parser);

/* Copies a node into the sandbox, with the line of the lexeme that was taken last. */
struct expression *parser_node(struct parser *parser, struct expression expression);
struct expression *parser_constant(struct parser *parser, struct value value);
