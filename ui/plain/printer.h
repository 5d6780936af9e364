/* The output of line mode and of a single answer: text without control codes, with notes and
 * replies on separate lines. Reasoning goes to standard error. A zeroed printer is ready. */
#pragma once

#include <stdio.h>

#include "engine/base/buffer.h"
#include "engine/base/reply_layout.h"

struct plain_printer {
    bool hides_reasoning;
    bool inline_reasoning;   /* it stays on standard output, unless it is hidden */
    size_t reply_printed;    /* bytes of the latest reply that were printed or skipped */
    bool answer_begun;       /* some of them went to standard output */
    bool mid_line;           /* on standard output */
    bool mid_reasoning_line; /* on standard error */
    bool pipe_closed;        /* the reader has exited, as head does */
    struct error failure;    /* empty unless something failed */
};

static inline bool printer_has_stopped(const struct plain_printer *printer)
{
    return printer->pipe_closed || printer->failure.message[0];
}

void printer_write(struct plain_printer *printer, FILE *stream, const char *text);
void printer_finish_line(struct plain_printer *printer);

/* Ends only a line of reasoning, and so never changes standard output. */
void printer_finish_reasoning(struct plain_printer *printer);

/* Code, on standard output. A regular file gets every byte. Anything else may lead to a terminal,
 * and gets printable text, but with its CRLF line ends. False if that changed the code. */
bool printer_write_code(struct plain_printer *printer, struct span code);

/* A line of its own. */
void printer_line(struct plain_printer *printer, FILE *stream, const char *prefix,
                  const char *text);

void printer_begin_reply(struct plain_printer *printer);

/* Prints what is new in `reply`. Unless it is `whole`, white space that may come before reasoning
 * is held back. */
void printer_follow_reply(struct plain_printer *printer, const struct buffer *reply,
                          struct reply_layout layout, bool whole);

/* The same for its first `size` bytes alone, which are no part of the answer. */
void printer_follow_reasoning(struct plain_printer *printer, const struct buffer *reply,
                              size_t size);
