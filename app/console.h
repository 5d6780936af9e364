/* Notes and progress on standard error. Text is made harmless for a terminal, and no escape code
 * goes to anything else. */
#pragma once

#include "engine/base/error.h"
#include "engine/base/progress.h"

/* Prints "vitro: MESSAGE" on one line. */
PRINTF_LIKE(1) void console_note(const char *format, ...);

/* A bar that counts bytes. On a terminal it is redrawn in place; elsewhere it is one line. */
struct console_bar {
    struct progress progress; /* hand this to the job */
    const char *label;
    double started, drawn;
};

void console_bar_begin(struct console_bar *bar, const char *label);
void console_bar_end(struct console_bar *bar);
