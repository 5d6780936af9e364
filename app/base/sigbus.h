/* A model's file that is cut short, or whose disk fails, while it is mapped. The program then ends
 * with a message that names the file, and status 1, whichever thread was reading. */
#pragma once

/* Call it before the terminal is taken, whose own handler restores it and hands the fault on. */
void sigbus_install(void);
