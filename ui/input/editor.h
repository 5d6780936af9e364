/* The input line: GNU readline, fed whole keys. Its state is global, so there is one editor. */
#pragma once

#include <stdio.h>

#include "ui/display.h"
#include "ui/input/bindings.h"
#include "ui/input/completion.h"
#include "ui/input/keys.h"

/* Makes LC_CTYPE a UTF-8 one, as all of the interface needs. Returns whether the user's own was. */
bool editor_use_utf8(void);

/* With an `echo` terminal, readline draws the line there. With none, the caller draws it. */
bool editor_open(const struct display_setup *setup, word_lister *monitor_words, FILE *echo,
                 struct error *error);
void editor_close(void);

/* Starts a line, and shows the prompt, unless one is under way. */
void editor_begin(void);

/* Returns INPUT_NONE until a key ends the line. */
struct input editor_press(struct key key);

/* As a display's peek_input. A block that is still open counts as closed. */
enum input_kind editor_peek(struct buffer *text);

/* A hint for the status line, such as Tab's matches. May be empty. */
const char *editor_hint(void);

/* Replaces the input line with `text`, as if it were pasted. Undo brings the old one back. */
void editor_replace(const char *text);

/* Drops the input line, which stays in the history, and any search or half-typed command. */
void editor_cancel(void);

/* Adds to the lines that Up and Ctrl-R recall. A `literal` line counts as pasted, so it is never
 * run as a command; any other is of unknown origin. */
void editor_remember(const char *line, bool literal);
void editor_forget(void);

/* For an echoing editor: after the terminal changed its size, and around other text. */
void editor_resize(void);
void editor_hide(void);
void editor_show_again(void);

/* Up and Down move by rows of this many cells. */
void editor_set_width(int width);

struct input_line {
    const char *prompt; /* changes during a search */
    struct span text;
    size_t cursor; /* in bytes */
};

struct input_line editor_input_line(void);
