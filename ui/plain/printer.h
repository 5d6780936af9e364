/* What line mode writes: harmless text, with lines and replies kept apart. A zeroed printer is
 * ready. */
#pragma once

#include <stdio.h>

#include "engine/base/buffer.h"

struct printer {
    bool hides_thinking;
    size_t reply_printed; /* bytes of the latest reply that were printed or skipped */
    bool mid_line;        /* on standard output */
    bool reader_left;     /* as head does, once it has all that it wants */
    struct error failure; /* empty unless something failed */
};

void printer_put(struct printer *printer, FILE *stream, const char *text);
void printer_finish_line(struct printer *printer);

/* A line of its own. */
void printer_say(struct printer *printer, FILE *stream, const char *prefix, const char *text);

/* Prints what is new in `reply`. Unless it is `whole`, what may yet open hidden thinking waits. */
void printer_follow_reply(struct printer *printer, const struct buffer *reply, bool whole);
