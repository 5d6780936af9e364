/* Turns the signals that a chat lives through into bytes on a pipe, for its poll loop: SIGINT,
 * SIGWINCH, SIGTSTP and SIGCONT. SIGTERM and SIGHUP come the same way, and give the loop a few
 * seconds to save its work. */
#pragma once

#include "engine/base/error.h"

/* Call before ncurses starts, which otherwise claims these signals. */
bool signals_open(struct error *error);

/* Puts the earlier handlers back. If an ending signal has come, the process now dies of it. */
void signals_close(void);

/* The same around long work outside the loop, which Ctrl-C must be able to end. These do nothing
 * unless the pipe is open. */
void signals_pause(void);
void signals_resume(void);

bool signal_is_ending(int number);

int signals_descriptor(void);

/* The number of a signal that has arrived, or zero. */
int signals_next(void);

/* Returns once the process is continued. `whole_job` stops the others in its group too, as the
 * terminal does on Ctrl-Z. */
void signals_suspend(bool whole_job);
