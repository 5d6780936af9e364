/* Ctrl-C outside the chat. It ends the program at once with status 130, unless a job that has to
 * tidy up has deferred it. A second Ctrl-C always ends it. */
#pragma once

#include <stdbool.h>

void interrupt_install(void);

/* While it is deferred, the job watches interrupt_pending and stops when that is true. The program
 * then ends as soon as the deferral does. */
void interrupt_defer(bool deferred);
bool interrupt_pending(void);

/* Readable while an interrupt is pending, for a job that waits in poll. */
int interrupt_descriptor(void);
