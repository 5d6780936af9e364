/* A formula as Unicode text on one line: the spaces between its items, and whether a part needs
 * parentheses. */
#pragma once

#include "ui/text/latex_symbols.h"

/* The text of one group or cell so far. A zeroed one is empty. */
struct math_list {
    struct buffer text;
    enum math_class last;
    bool wants_space;
    bool has_open_script; /* it ends in something like ^q, which a next letter would extend */
    bool has_subscript, has_superscript; /* its last item does */
};

void math_list_free(struct math_list *list);

#define SCOPED_LIST SCOPED(math_list_free) struct math_list

bool math_ends_operand(enum math_class class);
bool math_begins_operand(enum math_class class);

/* Adds an item, after a space if one is wanted or the two would run together. */
void math_put(struct math_list *list, struct span text, enum math_class class);

/* False if memory ran out for `text`. */
bool math_put_operand(struct math_list *list, const struct buffer *text, bool parenthesized);

void math_append_grouped(struct buffer *out, const struct buffer *text, bool parenthesized);

/* One number, one symbol or one bracketed group: 12, x, (a + b). */
bool math_is_atom(struct span text);

/* Neither part is empty. */
void math_append_quotient(struct buffer *out, const struct buffer *above,
                          const struct buffer *below);
