/* Notes and progress on standard error. Control characters in text are escaped, and no terminal
 * codes are written. */
#pragma once

#include "engine/base/error.h"
#include "engine/base/progress.h"

/* Prints "vitro: MESSAGE" on one line. */
PRINTF_LIKE(1) void console_note(const char *format, ...);

/* Overwrites the cursor's line with ASCII, cut or padded to just short of the terminal's width. */
void console_overwrite_line(const char *line);

/* A note that names a job and, under it on a terminal, a bar that counts its bytes. Between its
 * begin and its end, Ctrl-C stops the job through `progress`, so that the job can clean up; see
 * interrupt_defer. */
struct console_bar {
    struct progress progress; /* hand this to the job */
    char label[512];
    double hidden_until;   /* by the clock; nothing is shown before then */
    double started, drawn; /* by the clock; 0 before the first report */
    uint64_t first;        /* done at the first report: a resumed job starts above 0 */
};

void console_bar_begin(struct console_bar *bar, const char *label);

/* The same, shown only on a terminal and only once the job has run for a while. */
void console_bar_begin_if_slow(struct console_bar *bar, const char *label);
void console_bar_end(struct console_bar *bar);
