/* Sets up the process: its standard streams, its signal handlers, and limits on the threads and
 * address space that libraries take. */
#pragma once

/* The first call in main: until then the process is confined to one CPU. */
void startup_finish(void);
