/* The tokens of a LaTeX formula. The latex_take functions consume what they return. */
#pragma once

#include "ui/text/latex_symbols.h"

struct latex_reader {
    struct span rest;
    size_t depth;          /* of the items that are open */
    size_t equation_depth; /* how many of those are lists of equations */
    size_t open_groups;    /* in the innermost argument; looking ahead passes their ends */
};

/* `names` has a space on both sides of each. */
bool latex_is_one_of(struct span name, const char *names);

/* The next byte; zero at the end. */
char latex_peek(const struct latex_reader *reader);

/* True if there were any. */
bool latex_skip_blanks(struct latex_reader *reader);

bool latex_take(struct latex_reader *reader, const char *text);

/* Gives what lies before `end`, and takes that too. */
bool latex_take_until(struct latex_reader *reader, char end, struct span *text);

/* At a backslash. Returns the name after it. */
struct span latex_take_command(struct latex_reader *reader);

/* A character, or a command that stands for one. */
struct math_symbol latex_take_symbol(struct latex_reader *reader);

/* A double backslash, with any length in brackets. */
bool latex_take_row_end(struct latex_reader *reader);

/* Appends an argument in text mode. False if it holds a formula or a command. */
bool latex_take_text(struct latex_reader *reader, struct buffer *out);

/* At the end of the formula, a group, a cell or an environment. */
bool latex_ends_list(const struct latex_reader *reader);

/* These look past any spaces. */
enum math_class latex_peek_class(const struct latex_reader *reader);
bool latex_script_follows(const struct latex_reader *reader);

/* Whether an argument such as that of 2^10 or x_max follows. LaTeX would take its first character
 * alone, which is seldom what was meant. */
bool latex_lacks_braces(const struct latex_reader *reader);
