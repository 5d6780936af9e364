/* The output of line mode: text without control codes, with notes and replies on separate lines. A
 * zeroed printer is ready. */
#pragma once

#include <stdio.h>

#include "ui/transcript.h"

struct plain_printer {
    bool hides_reasoning;
    size_t reply_printed; /* bytes of the latest reply that were printed or skipped */
    bool mid_line;        /* on standard output */
    bool pipe_closed;     /* the reader has exited, as head does */
    struct error failure; /* empty unless something failed */
};

void printer_write(struct plain_printer *printer, FILE *stream, const char *text);
void printer_finish_line(struct plain_printer *printer);

/* A line of its own. */
void printer_line(struct plain_printer *printer, FILE *stream, const char *prefix,
                  const char *text);

/* Prints what is new in `reply`. Unless it is `whole`, white space that may come before hidden
 * reasoning is held back. */
void printer_follow_reply(struct plain_printer *printer, const struct transcript_entry *reply,
                          bool whole);

/* What the full screen shows in overlays, as sentences for line mode. Each appends whole lines. */

void listing_of_help(command_lister *commands, struct buffer *out);

/* The lines that hold `pattern`, each with its speaker. */
void listing_of_matches(struct transcript *transcript, const char *pattern, struct buffer *out);

/* The uncertain tokens of a reply, with their alternatives. */
void listing_of_tokens(const struct display_callbacks *callbacks, size_t entry, struct buffer *out);
