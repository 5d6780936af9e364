/* A short line of text, such as a query, typed while readline holds the input line. */
#pragma once

#include "ui/input/keys.h"

struct overlay_field {
    const char *prompt;
    char text[256];
};

struct overlay_field overlay_field_of(const char *prompt, const char *text);

/* Takes characters, a paste, Backspace, Ctrl-W and Ctrl-U. False for any other key. */
bool overlay_field_press(struct overlay_field *field, struct key key);
