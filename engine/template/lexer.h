/* Cuts a template into text, tag delimiters and the words and symbols between them. White space is
 * trimmed here, by the `-` and `+` marks and by Jinja's trim_blocks and lstrip_blocks. */
#pragma once

#include "engine/template/string.h"

enum lexeme_kind {
    LEXEME_END, /* of the template */
    LEXEME_TEXT,
    LEXEME_NAME,
    LEXEME_STRING,
    LEXEME_NUMBER,
    LEXEME_SYMBOL, /* "{{", "}}", "{%" and "%}" are symbols too */
};

struct lexeme {
    enum lexeme_kind kind;
    size_t line;
    struct string text; /* a string's has its escapes decoded */
};

/* The list ends with LEXEME_END. Its texts are copies, and never grow in place. */
const struct lexeme *lexer_scan(struct sandbox *sandbox, struct span source);
