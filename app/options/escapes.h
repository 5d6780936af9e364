/* Backslash escapes in the values of flags: \n, \r, \t, \', \", \\ and \xHH. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/sample/sampling.h"

/* In place. Any other backslash stays, and so does \x00. */
void escapes_decode(char *text);

/* Appends each stop string quoted and escaped, or "off" if there are none. */
void escapes_append_stops(struct buffer *out, const struct stop_list *stops);

/* Takes the next word from a list such as: one "two words". It keeps its escapes and loses its
 * quotes. False if a quote is not closed. */
bool escapes_take_word(const char **list, struct span *word);
