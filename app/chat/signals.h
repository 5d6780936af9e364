/* Turns the signals that a chat lives through into bytes on a pipe, for its poll loop: SIGINT,
 * SIGWINCH, SIGTSTP and SIGCONT. */
#pragma once

#include "engine/base/error.h"

/* Call before ncurses starts, which otherwise claims these signals. */
bool signals_open(struct error *error);

/* Puts the earlier handlers back. */
void signals_close(void);

int signals_descriptor(void);

/* The number of a signal that has arrived, or zero. */
int signals_next(void);

/* Returns once the process is continued. `whole_job` stops the others in its group too, as the
 * terminal does on Ctrl-Z. */
void signals_suspend(bool whole_job);
