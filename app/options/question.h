/* The operands of vitro without a command are a question. These checks refuse the ones that were
 * more likely meant as a command, a model or a file, and say how to ask them anyway. */
#pragma once

#include "app/options/options.h"

/* Where the operands stood among the flags. */
struct question_layout {
    bool is_literal;        /* all came after "--" */
    const char *inner_flag; /* the first flag between two of them; null if there is none */
};

/* Whether it has only ASCII letters and digits. */
bool is_bare_word(const char *text);

/* Refuses a first argument that is nearly a command, before its flags can be found unknown. */
bool question_check_first_word(const char *word, struct error *error);

bool question_check(const struct options *options, struct question_layout layout,
                    struct error *error);
