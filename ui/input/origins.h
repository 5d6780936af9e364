/* Follows where each byte of the input line came from, by comparing the line before and after
 * each key. Readline itself keeps no such record. A zeroed one is that of an empty line. */
#pragma once

#include "ui/display.h"

struct line_origins {
    struct buffer text;
    struct buffer origins; /* an `enum origin` for each byte of `text` */
    size_t cursor;
};

void origins_free(struct line_origins *line);

/* Takes the line as it is now. What is new in it has `origin` if it is just `expected`, or if that
 * is null. Anything else, as from a yank or an undo, is of unknown origin. */
void origins_follow(struct line_origins *line, struct span text, size_t cursor,
                    const char *expected, enum origin origin);

/* Takes a line whose origins are known. */
void origins_set(struct line_origins *line, const char *text, const char *origins);

/* ORIGIN_PASTED if memory ran out. */
enum origin origins_at(const struct line_origins *line, size_t offset);

/* Whether the line is a message, whatever it looks like. Later runs know only that of a line, so it
 * is also true of one that might attach or run pasted text. */
bool origins_make_literal(const char *line, const char *origins);

/* Removes a closed block's quotes from the line and from its origins. A first character that would
 * make its text a command counts as pasted. */
void origins_unquote(char *line, struct buffer *origins);
