/* Follows where each byte of the input line came from, by comparing the line before and after
 * each key. Readline itself keeps no such record. A zeroed struct is an empty line. */
#pragma once

#include "ui/display.h"

struct line_origins {
    struct buffer text;
    struct buffer origins; /* an `enum origin` for each byte of `text` */
    size_t cursor;
};

void origins_free(struct line_origins *line);

/* Records the line's new state. The added text gets `origin` if it equals `expected`, or if that is
 * null. Other added text, as from a yank or an undo, is of unknown origin. */
void origins_follow(struct line_origins *line, struct span text, size_t cursor,
                    const char *expected, enum origin origin);

/* Replaces the record with a line whose origins are known. */
void origins_set(struct line_origins *line, const char *text, const char *origins);

/* ORIGIN_PASTED if memory ran out. */
enum origin origins_at(const struct line_origins *line, size_t offset);

/* Whether the line must be sent as a message, even if it looks like a command. The stored history
 * keeps only this flag, so it is also set for a line that could attach or run pasted text. */
bool origins_make_literal(const char *line, const char *origins);

/* Removes a closed block's quotes from the line and from its origins. A first character that would
 * make its text a command counts as pasted. */
void origins_unquote(char *line, struct buffer *origins);
