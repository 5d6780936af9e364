/* Sets the terminal's modes, and restores them on every exit, a fatal signal included. Standard
 * input is the terminal. A signal handler forces this state to be global. */
#pragma once

#include "engine/base/common.h"

/* Bracketed paste, and level 1 of xterm's modifyOtherKeys, without which many terminals send
 * Shift-Enter as Enter. That level leaves Ctrl-C and the other control keys as they are. */
#define TTY_INPUT_MODES_ON "\033[?2004h\033[>4;1m"
#define TTY_INPUT_MODES_OFF "\033[>4m\033[?2004l"

/* Saves the modes and sets those of a line editor: no echo, and every key arrives as bytes, Ctrl-C
 * too. `restore_codes` is copied, to be written to `output` when the modes are restored. A second
 * call sets the modes again and keeps the saved ones. */
void tty_take(int output, const char *restore_codes);

/* Whether TERM is unset or names a terminal without control codes. */
bool tty_is_dumb(void);

/* Until tty_restore, keeps what is typed or pasted for a display that is not open yet: no echo, and
 * a paste is bracketed. Ctrl-C and Ctrl-Z restore the modes and then act as usual. It does nothing
 * without a terminal that knows those codes. */
void tty_hold_input(void);

/* Does nothing unless the terminal is taken. Safe in a signal handler. */
void tty_restore(void);

/* Writes control codes to the output given to tty_take. */
void tty_send(const char *codes);

/* Asks the terminal, by OSC 52, to put the printable form of `text` in the clipboard. The terminal
 * does not confirm it. False if the terminal is not taken, or memory runs out. */
bool tty_copy(struct span text);
