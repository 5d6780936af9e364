/* A short line of text, such as a query, typed while readline holds the draft. */
#pragma once

#include "ui/input/keys.h"

struct query_field {
    const char *prompt;
    char text[200];
};

struct query_field field_of(const char *prompt, const char *text);

/* Takes characters, a paste, Backspace, Ctrl-W and Ctrl-U. False for any other key. */
bool field_press(struct query_field *field, struct key key);
