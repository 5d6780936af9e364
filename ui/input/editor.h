/* The line being typed: GNU readline, fed whole keys. Readline's state is global, so there is one
 * editor. */
#pragma once

#include <stdio.h>

#include "ui/display.h"
#include "ui/input/keys.h"

/* Makes LC_CTYPE a UTF-8 one, as all of the interface needs. Returns whether the user's own was. */
bool editor_use_utf8(void);

/* With an `echo` terminal, readline draws the line there. With none, the caller draws it. */
bool editor_open(command_lister *commands, FILE *echo, struct error *error);
void editor_close(void);

/* Starts a line, and shows the prompt, unless one is under way. */
void editor_begin(void);

/* Gives INPUT_NONE until a key ends the line. */
struct input editor_press(struct key key);

/* Drops the draft, which stays in the history, and any search or half-typed command. */
void editor_cancel(void);

/* For an echoing editor: after the terminal changed its size, and after other text was written. */
void editor_resize(void);
void editor_show_again(void);

/* Up and Down move by rows of this many cells. */
void editor_set_width(int width);

struct draft {
    const char *prompt; /* changes during a search */
    struct span text;
    size_t cursor; /* in bytes */
};

struct draft editor_draft(void);
