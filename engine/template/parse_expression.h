/* The grammar of expressions, on which parser.c builds statements. */
#pragma once

#include "engine/template/parse_cursor.h"
#include "engine/template/syntax.h"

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

/* Copies a node into the sandbox, with the line of the lexeme that was taken last. */
struct expression *parser_node(struct parser *parser, struct expression expression);
struct expression *parser_constant(struct parser *parser, struct value value);
