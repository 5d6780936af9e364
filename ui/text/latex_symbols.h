/* The Unicode forms of LaTeX's symbols, scripts and alphabets. */
#pragma once

#include "engine/base/buffer.h"

/* Decides the spaces around a symbol, and whether a fraction beside it needs parentheses. */
enum math_class {
    MATH_NONE, /* the start or end of a list */
    MATH_LETTER,
    MATH_ORDINARY,
    MATH_BINARY,
    MATH_DIVISION,
    MATH_RELATION,
    MATH_PUNCTUATION,
    MATH_OPEN,
    MATH_CLOSE,
    MATH_FUNCTION,
    MATH_LARGE, /* a sum, an integral or a limit */
    MATH_SPACE,
};

struct math_symbol {
    struct span text;
    enum math_class class; /* MATH_NONE if there is no such symbol */
};

/* `name` is a command without its backslash. */
struct math_symbol latex_symbol(struct span name);

/* The combining character of an accent's command; empty if it is not one. */
struct span latex_accent(struct span name);

/* Appends `text` as a subscript or superscript. False, with nothing appended, if one of its
 * characters has no such form. */
bool latex_append_script(struct buffer *out, struct span text, bool superscript);

/* False unless Unicode has the negated relation as one character. */
bool latex_append_negated(struct buffer *out, struct span relation);

bool latex_is_script(struct span character);

enum math_alphabet {
    ALPHABET_BOLD,
    ALPHABET_SCRIPT,
    ALPHABET_DOUBLE_STRUCK,
};

/* False if a letter has no form in the alphabet. */
bool latex_append_in_alphabet(struct buffer *out, struct span text, enum math_alphabet alphabet);
