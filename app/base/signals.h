/* Ctrl-C and the other asynchronous signals. By default Ctrl-C ends the program at once, with
 * status 130. A job that must clean up defers it, and an interactive command receives it, with the
 * terminal's other signals, in its event loop. Main thread only. */
#pragma once

#include <stdbool.h>

void signals_install(void);

/* Between these, Ctrl-C only makes interrupt_pending true, and the job stops when it sees that. The
 * program exits when the outermost deferral ends, or on a second Ctrl-C. */
void interrupt_defer(void);
void interrupt_allow(void);
bool interrupt_pending(void);

/* Withdraws a pending Ctrl-C, so that the program goes on. True if there was one. */
bool interrupt_clear(void);

/* From now on SIGTERM and SIGHUP act as Ctrl-C. */
void interrupt_on_termination(void);

/* While this is on, SIGINT, SIGWINCH, SIGTSTP, SIGCONT, SIGTERM and SIGHUP go to the event loop.
 * After the last two, the loop has a few seconds to save its work, and turning this off kills the
 * process. Turn it on before ncurses starts, which otherwise claims these signals. Returns the
 * previous state. */
bool signals_forward(bool on);

/* Extends those few seconds by `seconds`, for a loop that has begun to shut down. */
void signals_delay_shutdown(unsigned seconds);

/* Readable after a signal has arrived, until signals_next returns zero. */
int signals_descriptor(void);
int signals_next(void);

/* Stops the process, and returns once it is continued. `whole_job` stops its process group, as the
 * terminal does on Ctrl-Z. */
void signals_suspend(bool whole_job);
